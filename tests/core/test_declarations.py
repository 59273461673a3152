"""What a user's own files and classes meet on the way in."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import robustrec
from robustrec.core.declarations import read_toml
from robustrec.core.encoding import as_utf8
from robustrec.detectors.base import Findings
from tests.experiment.stand_ins import FRAME


def test_valid_utf8_is_never_guessed_at(tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(100):
        name = "".join(map(chr, rng.integers(0xA1, 0x180, 4)))
        (tmp_path / "a.toml").write_text(f'targets = ["{name}"]', "utf-8")
        assert read_toml(tmp_path / "a.toml") == {"targets": [name]}
    long = ("a" + "é" * 100_000).encode()  # a letter straddles any even boundary
    assert as_utf8(long, "long") == (long, "utf-8")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_toml_as_windows_saves_it(encoding, tmp_path):
    (tmp_path / "a.toml").write_bytes('targets = ["Café €5"]\r\n'.encode(encoding))
    assert read_toml(tmp_path / "a.toml") == {"targets": ["Café €5"]}


class Guessed:
    def __init__(self, attempt):
        self.attempt = attempt

    def scan(self, ratings, rng):
        return self.attempt(ratings)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda ratings: ratings.groupby("user"),
        lambda ratings: Findings(scores=[], flags=[]),
        lambda ratings: ([], []),
    ],
)
def test_a_wrong_guess_at_the_detectors_interface_is_told_the_names(attempt):
    with pytest.raises(robustrec.PluginError, match=r"users, items and values.*Findings\(scores, flagged\)"):
        robustrec.check_detector(Guessed, {"attempt": attempt})


class FailsInPandas:
    def fit(self, ratings):
        ratings.groupby("SKU")

    def score(self, user, items):
        pass

    def scan(self, ratings, rng):
        self.fit(ratings.to_frame())


def test_an_error_is_placed_in_the_users_own_file():
    place = re.escape(
        f"KeyError (test_declarations.py, line {FailsInPandas.fit.__code__.co_firstlineno + 1})."
    )
    with pytest.raises(robustrec.PluginError, match=place):
        robustrec.recommend(FRAME, FailsInPandas, jobs=1)
    with pytest.raises(robustrec.PluginError, match=place):
        robustrec.detect(FRAME, FailsInPandas, jobs=1)


def test_data_in_the_place_of_a_scenario():
    with pytest.raises(robustrec.InputError, match=r"DataFrame is not a scenario.*data="):
        robustrec.scenario(FRAME)


def test_no_two_classes_share_a_name():
    sources = Path(robustrec.__file__).parent.rglob("*.py")
    names = Counter(
        name for path in sources for name in re.findall(r"(?m)^class (\w+)", path.read_text("utf-8"))
    )

    assert [name for name, count in names.items() if count > 1] == []
