import numpy as np
import pytest

from robustrec.core.errors import PluginError
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.loading import load_recommender
from tests.api.running import eventually, is_running
from tests.support import ratings_of

RATINGS = ratings_of({"007": {"x": 5}, "b": {"x": 3, "y": 2}, "c": {"y": 1, "z": 4.5}})
QUERY = Query(np.array([1, 0], np.int32), 2, np.array([0, 1, 3]), np.array([2, 1, 2], np.int32))


def ask(script, folder, *more, timeout=30, query=QUERY):
    command = ["sh", "-c", script, "sh", "{ratings}", "{lists}", *more]
    recommender = load_recommender(None, {"command": command, "timeout": timeout}, folder)
    return recommender.fit(RATINGS, Context(seed=7)).answer(query, [recommender])[0]


def writing(lists, folder):
    (folder / "made.csv").write_text(lists.replace(" ", "\n"))
    return ask('cp made.csv "$2"', folder)


@pytest.mark.parametrize(
    "lists",
    [
        "user,item 007,z b,z 007,y c,x",
        "007,z b,z 007,y",
        "user,item,rank 007,y,5 007,z,1 b,z,1",
        "007,y,2 007,z,1 b,z,1",
        "item,score,user y,0.1,007 z,0.7,007 z,-3,b",
    ],
)
def test_lists_by_order_rank_or_score(lists, tmp_path):
    answer = writing(lists, tmp_path)
    assert answer.lists.tolist() == [[2, -1], [2, 1]]
    assert np.isnan(answer.scores).all()
    assert np.isnan(answer.predictions).all()


def test_the_program_gets_its_files_and_may_score_candidates(tmp_path):
    script = """cat "$1" "$3" "$4" > seen; echo "$6" >> seen; echo b,z > "$2"
        printf 'user,item,score,prediction\\n007,z,2,9\\nb,z,1,3.5' > "$5" """

    answer = ask(script, tmp_path, "{users}", "{candidates}", "{scores}", "--top={top}/{seed}/{other}")

    header, *lines = (tmp_path / "seen").read_text().split()
    assert [header, *sorted(lines[:5]), *lines[5:]] == [
        *("user,item,rating", "007,x,5.0", "b,x,3.0", "b,y,2.0", "c,y,1.0", "c,z,4.5"),
        *("user", "b", "007"),
        *("user,item", "b,z", "007,y", "007,z"),
        "--top=2/7/{other}",
    ]
    assert answer.scores == pytest.approx([1, np.nan, 2], nan_ok=True)
    assert answer.predictions == pytest.approx([3.5, np.nan, 5], nan_ok=True)


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ("", "wrote nothing to {lists}"),
        ("user,item ", "no list for any"),
        ("user,item c,x", "no list for any"),
        ("user,item b,q", "unknown item.*item q"),
        ("user,item 7,z", "users who are not in the ratings"),
        ("user,item b,y", "to one who rated it.*item y"),
        ("user,item b,z b,z", "twice"),
        ("user,item,score b,z,1 007,z,nan", "line 3.*not a number"),
        ("007,y,40 007,z,90", "needs a header"),
        ("z y", "cannot find the"),
    ],
)
def test_unusable_lists_fail(lists, message, tmp_path):
    with pytest.raises(PluginError, match=message):
        writing(lists, tmp_path)


def test_a_failing_program_is_quoted_even_if_it_wrote_lists(tmp_path):
    with pytest.raises(PluginError, match=r"exit code 4\..*out of memory"):
        ask('echo b,z > "$2"; echo out of memory >&2; exit 4', tmp_path)


def test_a_program_without_scores_cannot_rank_pairs(tmp_path):
    with pytest.raises(PluginError, match="only writes lists"):
        ask("true", tmp_path, query=QUERY._replace(top=0))


def test_a_hang_is_stopped_with_its_children(tmp_path):
    with pytest.raises(PluginError, match="stopped after 1 s"):
        ask("sleep 60 & echo $! > child; wait", tmp_path, timeout=1)

    assert eventually(lambda: not is_running(int((tmp_path / "child").read_text())))
