"""Logs of clicks and purchases."""

import numpy as np
import pandas as pd
import pytest

from robustrec.core.errors import InputError
from robustrec.data.dataset import ReadOptions
from robustrec.data.loading import load, read_profiles, read_test
from robustrec.reporting.sections.reading import describe_reading
from tests.data.io.test_formats import saved

LOG = """\
visitor,sku,event,qty,time
ann,mug,view,1,1700000030
ann,mug,Purchase,2,1700000040
ann,hat,view,1,1700000010
bob,hat,purchase,-1,1700000020
bob,cap,share,1,1700000020
bob,,view,1,1700000020
,cap,view,1,1700000020
NULL,cap,view,1,1700000020
bob,mug,view,1,1700000050
"""
OPTIONS = ReadOptions(columns="count=qty", events="view=1,purchase=5")
LISTS = "".join(f"{user} {' '.join(str(100 - 7 * user - k) for k in range(user + 2))}\n" for user in range(9))


def test_kinds_counts_and_times_and_what_is_left_out(tmp_path):
    dataset = load(saved(tmp_path, "log.csv", LOG), OPTIONS)
    summary, events = dataset.summary, dataset.ratings.events.to_frame()
    assert events.drop(columns="timestamp").to_numpy().tolist() == [
        ["ann", "hat", "view", 1],
        ["ann", "mug", "view", 1],
        ["ann", "mug", "purchase", 2],
        ["bob", "mug", "view", 1],
    ]
    assert list(dataset.ratings.values) == [1, 11, 1]
    assert (summary.feedback, summary.events, summary.ratings, summary.rows) == ("events", 4, 3, 9)
    assert (summary.low, summary.high, summary.step, summary.mean) == (None,) * 4
    told = " ".join(describe_reading(summary))
    for part in (
        "4 events by 2 users",
        "2 rows with no user",
        "1 row with a negative count",
        "1 row of a kind",
    ):
        assert part in told

    dataset.copy_without(np.array([True, False]))[1](tmp_path / "copy")
    assert (tmp_path / "copy").read_text().split() == [line for line in LOG.split() if "ann" not in line]


@pytest.mark.parametrize(
    ("text", "dated"),
    [
        ("user,item\na,x\nb,y\na,x", False),
        ("11,70\n12,80\n11,70", False),
        ("11,70,1600000000\n12,80,1600000001\n11,70,1600000002", True),
        ("SessionId\tItemId\tTime\n3\t7\t1396437466.9\n3\t7\t1396437467.9\n4\t8\t1396437468.9", True),
    ],
)
def test_a_user_and_an_item_need_no_option(text, dated, tmp_path):
    ratings = load(saved(tmp_path, "log", text)).ratings
    assert (ratings.feedback.name, list(ratings.values), ratings.times is not None) == (
        "events",
        [2, 1],
        dated,
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", [5, 3, 4]),
        ("x", [1200, 900, 1500]),
        ("x", ["good", "poor", "good"]),
        ("x", [True, False, True]),
        ("rating", [None] * 3),
    ],
)
def test_what_could_be_ratings_is_not_read_as_events(name, values):
    frame = pd.DataFrame({"user": [1, 2, 3], "item": [7, 8, 9], name: values})
    with pytest.raises(InputError, match="ratings or events"):
        load(frame)
    assert load(frame, ReadOptions(columns="rating=none")).summary.events == 3


def test_naming_the_user_and_the_item_hides_neither_stars_nor_returns():
    frame = pd.DataFrame({"a": [1, 2, 3], "b": [7, 8, 9], "qty": [1, 1, 2]})
    assert "qty may hold counts" in load(frame, ReadOptions(columns="user=a,item=b")).summary.doubts[0]
    with pytest.raises(InputError, match="may be returns"):
        load(frame.assign(qty=[1, -1, 2]), ReadOptions(columns="user=a,item=b"))
    with pytest.raises(InputError, match="--columns a,b,x"):
        load(frame.assign(x=[5, 3, 4]), ReadOptions(columns="user=a,item=b"))


def test_a_log_that_was_written_out_reads_back_with_its_counts(tmp_path):
    ratings = load(saved(tmp_path, "log.csv", LOG), OPTIONS).ratings
    again = load(ratings.events.to_frame(), ReadOptions(events=OPTIONS.events))
    assert again.summary.digest == ratings.digest
    assert list(load(ratings.events.to_frame()).ratings.values) == [1, 3, 1]


def test_the_value_of_a_purchase_is_not_taken_for_a_rating():
    frame = pd.DataFrame(
        {"user": [1, 2, 3], "item": 7, "event": ["view", "buy", "buy"], "value": [None, 2, 5]}
    )
    with pytest.raises(InputError, match="may not all be ratings"):
        load(frame)


def test_visits_are_offered_where_users_are_missing():
    frame = pd.DataFrame({"session_id": [1, 1, 2, 3], "user_id": ["NA", "NA", "u", "u"], "item_id": range(4)})
    with pytest.raises(InputError, match=r"(?s)user=user_id.*user=session_id"):
        load(frame)


@pytest.mark.parametrize(
    ("text", "events", "message"),
    [
        (LOG.replace("share", "remove_from_cart"), None, "--events purchase=1,view=1"),
        (LOG, "view=1,buy=5", "names 'buy', but the kinds of event are 'purchase', 'share', 'view'"),
        (LOG, "view=0", "above 0"),
        (
            LOG.replace(",2,", ",1.200,"),
            "purchase=1",
            "line 3: the count '1.200' may be a fraction or thousands",
        ),
        (LOG.replace(",2,", ",two,"), "purchase=1", "line 3: 'two' is not a count"),
    ],
)
def test_refused_logs(text, events, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load(saved(tmp_path, "log.csv", text), ReadOptions(columns="count=qty", events=events))


@pytest.mark.parametrize("columns", [None, "lists"])
@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_lists_keep_their_order(columns, separator, tmp_path):
    text = LISTS.replace(" ", separator)
    dataset = load(saved(tmp_path, "lists.txt", text), ReadOptions(columns=columns))
    events = dataset.ratings.events.to_frame()
    assert "order" in dataset.ratings.provides
    assert list(events["item"]) == [item for line in LISTS.splitlines() for item in line.split()[1:]]

    dataset.copy_without(dataset.ratings.user_ids.names == "0")[1](tmp_path / "copy")
    assert (tmp_path / "copy").read_text() == text.partition("\n")[2]


def test_lists_in_several_files_are_copied_as_lists(tmp_path):
    files = [saved(tmp_path, "a.txt", LISTS), saved(tmp_path, "b.txt", "77 5 4\n")]
    dataset = load(files, ReadOptions(columns="lists"))
    dataset.copy_without(dataset.ratings.user_ids.names == "77")[1](tmp_path / "copy")
    assert (tmp_path / "copy").read_text() == LISTS


@pytest.mark.parametrize("text", ["9 3 1 3\n8 2 5 4", "user,item\n9,3\n9,1\n9,3\n8,2\n8,5\n8,4"])
def test_profiles_of_events_keep_their_order_and_repeats(text, tmp_path):
    profiles = read_profiles(saved(tmp_path, "fakes.txt", text), "events")
    assert profiles.to_dict("list") == {"user": list("999888"), "item": list("313254")}


def test_a_test_file_is_numbered_as_the_data_is(tmp_path):
    data = load(saved(tmp_path, "train.txt", LISTS))
    test, summary = read_test(saved(tmp_path, "test.txt", "3 100 93\n1 99 1234\n"), data)
    notes = summary.notes
    assert test.item_ids is data.ratings.item_ids
    assert test.events.to_frame()[["user", "item"]].to_numpy().tolist() == [
        ["1", "99"],
        ["3", "100"],
        ["3", "93"],
    ]
    assert "1 test row whose user or item is not in the data" in notes[-1]
    with pytest.raises(InputError, match="no row names both"):
        read_test(saved(tmp_path, "other.txt", "x y z"), data)


def test_the_built_in_log():
    summary = load("demo-events").summary
    assert summary.feedback == "events"
    assert summary.rows == summary.events > summary.ratings
