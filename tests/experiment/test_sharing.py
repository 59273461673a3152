"""Results are meant to be committed."""

from robustrec.experiment.parts import shareable, without_users
from tests.support import ratings_of


def test_settings_lose_their_folders_and_secrets():
    entry = {
        "command": ["/home/me/bin/run", "--token", "abc", "--top", "5", "--password=abc", "./local/file"],
        "database": "postgresql://me:abc@db/ratings",
        "api_key": "abc",
        "max_tokens": 5,
    }
    assert shareable(entry) == {
        "command": ["run", "--token", "***", "--top", "5", "--password=***", "./local/file"],
        "database": "postgresql://***@db/ratings",
        "api_key": "***",
        "max_tokens": 5,
    }


def test_a_failure_names_no_user():
    ratings = ratings_of({"ann@example.org": {"x": 1}, "12": {"x": 2}})
    message = "No factors for ann@example.org. KeyError: '12' for 'x' (line 12)"
    assert without_users(message, ratings) == "No factors for ***. KeyError: '***' for 'x' (line 12)"
