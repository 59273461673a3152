"""`protect`, and the cap in `recommend`."""

import gzip
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import robustrec
from robustrec.core.errors import InputError
from robustrec.data.io import parts
from tests.experiment.stand_ins import FRAME
from tests.reporting.runs import command
from tests.test_docs import blocks

# Supporters: hit 3, fair 1, poor 0.
RATINGS = pd.DataFrame(
    [("x", "hit", 5), ("y", "hit", 4), ("z", "hit", 5), ("x", "fair", 4), ("y", "poor", 1), ("z", "fair", 2)],
    columns=["user", "item", "rating"],
)


@pytest.fixture(scope="module")
def candidates():
    return robustrec.recommend(FRAME, "bias", top=0, jobs=1)


def offered(**lists):
    rows = [(user, item) for user, items in lists.items() for item in items.split()]
    return pd.DataFrame(rows, columns=["user", "item"])


def lists_of(table):
    return {user: " ".join(rows["item"]) for user, rows in table.sort_values("rank").groupby("user")}


def test_a_place_goes_to_whoever_ranks_the_item_highest():
    lists = offered(a="hit fair poor", b="fair hit", c="poor new hit")
    done = robustrec.protect(RATINGS, lists, cap=1, allowance=0, top=2)
    assert lists_of(done.lists) == {"a": "hit", "b": "fair hit", "c": "hit"}
    assert done.caps.to_numpy().tolist() == [["hit", 3, 3], ["fair", 1, 1], ["poor", 0, 0], ["new", 0, 0]]
    assert (done.short_lists, done.filling_cap) == (2, 3)


def test_odd_lists_get_the_right_result_and_a_note():
    lists = offered(a="new new hit new", b="hit new", y="hit new", c="fair")
    done = robustrec.protect(RATINGS, lists, cap=2, allowance=1, top=2)
    # y has rated `poor`, and only what a user has not rated is used to fill up.
    assert lists_of(done.lists) == {"a": "new hit", "b": "hit fair", "y": "hit fair", "c": "fair"}
    for words in ("1 item of", "3 users of", "2 rows repeated", "1 user had fewer than 2", "fill 2 places"):
        assert words in " ".join(done.notes)


def test_ranks_scores_and_row_order_all_give_the_lists_of_a_capped_model(candidates):
    expected = lists_of(robustrec.recommend(FRAME, "bias", cap=1, top=5, jobs=1))
    shuffled = candidates.sample(frac=1, random_state=0)
    interleaved = candidates.sort_values("rank")[["user", "item"]]
    for lists in (shuffled, shuffled[["score", "item", "user"]], interleaved):
        assert lists_of(robustrec.protect(FRAME, lists, cap=1, top=5).lists) == expected


@pytest.mark.parametrize("form", ["csv", "no header", "gzip", "parquet", "jsonl"])
def test_a_file_read_in_parts_gives_the_same(form, candidates, tmp_path, monkeypatch):
    rows, path = candidates.sample(frac=1, random_state=1)[["user", "item", "rank"]], tmp_path / "lists"
    text = rows.to_csv(index=False, header=form != "no header").encode()
    path.write_bytes(gzip.compress(text) if form == "gzip" else text)
    if form == "parquet":
        rows.to_parquet(path, index=False)
    if form == "jsonl":
        rows.to_json(path, orient="records", lines=True)
    monkeypatch.setattr(parts, "PART_BYTES", 30_000)
    monkeypatch.setattr(parts, "PART_ROWS", 4_000)
    assert len(list(parts.read_parts(path))) > 2
    read, whole = (robustrec.protect(FRAME, each, cap=1) for each in (path, candidates))
    assert lists_of(read.lists) == lists_of(whole.lists) and read.notes == whole.notes


def test_an_error_in_a_later_part_names_its_line(tmp_path, monkeypatch):
    (tmp_path / "lists").write_text("user,item,rank\n" + "a,hit,1\n" * 5_000 + "a,hit,first\n")
    monkeypatch.setattr(parts, "PART_BYTES", 10_000)
    with pytest.raises(InputError, match="line 5002: the rank 'first' is not a number"):
        robustrec.protect(RATINGS, tmp_path / "lists")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("user,item\n", {}, "no lists in it"),
        ("", {}, "no lists in it"),
        ("hit,a\nfair,a\n", {}, "No item of the lists"),
        ("a,hit,0.9\na,fair,0.2\n", {}, "Give it the header"),
        ("user,item,score\na,hit,\na,fair,1\n", {}, "line 2: the score is empty"),
        ("user,item,score\na,hit,inf\n", {}, "not a number"),
        ("user,item,rank\n,hit,1\n", {}, "the user is empty"),
        ("user,item\na,hit\n", {"cap": "auto"}, "evaluate"),
        ("user,item\na,hit\n", {"cap": -1}, "above 0"),
        ("user,item\na,hit\n", {"top": 0}, "top cannot"),
    ],
)
def test_bad_input_is_refused(text, options, message, tmp_path):
    (tmp_path / "lists").write_text(text)
    with pytest.raises(InputError, match=message):
        robustrec.protect(RATINGS, tmp_path / "lists", **options)


@pytest.mark.parametrize("user", ["007", 'a,"b"'])
def test_the_command_writes_ids_as_they_are(user, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RATINGS.to_csv("ratings.csv", index=False)
    offered(**{user: "hit fair"}).to_csv("mine.csv", index=False)
    code, printed = command("protect", "ratings.csv", "--lists", "mine.csv", "--cap", "1.5", "--out", "out")
    assert code == 0, printed
    assert pd.read_csv("out/lists.csv", dtype=str).to_numpy().tolist() == [
        [user, "1", "hit"],
        [user, "2", "fair"],
    ]
    assert (
        tmp_path / "out/caps.csv"
    ).read_text() == "item,supporters,max_users\nhit,3,7\nfair,1,4\npoor,0,3\n"


def test_the_manuals_server_keeps_to_the_limits():
    caps, names = robustrec.protect(RATINGS, offered(a="hit"), cap=1, allowance=0).caps, {}
    exec(blocks("docs/cap.md", "python")[0], names)
    limits, shown_to = dict(zip(caps["item"], caps["max_users"], strict=True)), defaultdict(set)
    served = [names["capped"](user, ["poor", "fair", "hit"], limits, shown_to, top=1) for user in "abcdea"]
    assert served == [["fair"], ["hit"], ["hit"], ["hit"], [], ["fair"]]


@pytest.mark.parametrize("top", [0, 2])
def test_recommend_caps_given_candidates_and_adds_no_others(top):
    pairs = pd.DataFrame([(user, item) for user in FRAME["user"].unique() for item in ("1", "2", "3", "new")])
    pairs.columns = ["user", "item"]
    table = robustrec.recommend(FRAME, "bias", candidates=pairs, cap=0.5, top=top, jobs=1)
    likes = FRAME[FRAME["rating"] >= 4]["item"].value_counts().reindex(["1", "2", "3"], fill_value=0)
    assert dict(table.dropna(subset="score")["item"].value_counts()) == dict(3 + likes // 2)
    assert len(table) == (np.sum(3 + likes // 2) if top else len(pairs))
    assert (table.groupby("user").cumcount() + 1).equals(table["rank"])
    assert not (table["score"].isna().astype(int).groupby(table["user"]).diff() < 0).any()


def test_a_pinned_scale_keeps_a_fake_from_moving_the_mark_for_a_like():
    poisoned = pd.concat([RATINGS, pd.DataFrame([("fake", "poor", 10)], columns=RATINGS.columns)])
    lists = offered(a="hit fair")

    assert any("--scale=1:10" in note for note in robustrec.protect(poisoned, lists).notes)
    with pytest.raises(InputError, match="scale"):
        robustrec.protect(poisoned, lists, scale="1:5")
