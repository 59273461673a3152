"""Scales, times and repeated pairs."""

from uuid import UUID

import numpy as np
import pandas as pd
import pytest

from robustrec.core.errors import InputError
from robustrec.data.dataset import ReadOptions
from robustrec.data.loading import load
from robustrec.data.scale import Scale

STARS = [1, 2, 3, 4, 5] * 40
MARCH_13, APRIL_2 = 1_710_288_000, 1_712_016_000  # 2024, at midnight UTC


def read(values, times=None, /, **options):
    frame = pd.DataFrame({"user": range(len(values)), "item": "x", "rating": values})
    return load(frame if times is None else frame.assign(date=times), ReadOptions(**options))


@pytest.mark.parametrize(
    ("values", "options", "scale"),
    [
        (STARS, {}, Scale(1, 5)),
        ([3, 4, 5], {}, Scale(1, 5)),
        ([1, 5], {}, Scale(1, 5)),
        ([0.5, 3, 5], {}, Scale(0.5, 5, 0.5)),
        ([*range(1, 8)] * 9, {}, Scale(1, 7)),
        ([*range(1, 11)] * 9, {}, Scale(1, 10)),
        ([20, 40, 60, 80, 100], {}, Scale(20, 100, 20)),
        ([*range(101)], {}, Scale(0, 100)),
        ([-2, -1, 0, 1, 2], {}, Scale(-2, 2)),
        ([-1, 1, 1], {}, Scale(-1, 1, 2)),
        ([-9.95, -3.3, 0, 4.17, 9.81], {}, Scale(-10, 10, 0)),
        ([*STARS, 0], {"scale": "0:5"}, Scale(0, 5)),
        ([*STARS, 3.7], {}, Scale(1, 5)),
        ([*STARS, 0, -1], {"missing": [0, -1]}, Scale(1, 5)),
        ([*STARS, "N/A"], {"missing": "n/a"}, Scale(1, 5)),
        ([2, 3], {"scale": [0.5, 5]}, Scale(0.5, 5, 0.5)),
        ([2, 3], {"scale": "-10:10:0"}, Scale(-10, 10, 0)),
    ],
)
def test_the_scale(values, options, scale):
    assert read(values, **options).ratings.scale == scale


@pytest.mark.parametrize(
    "strays", [[55], [-1], [6], [10], [-5], [0.1], [1e30], [-1] * 50, [99] * 300, [-99, 99]]
)
def test_a_stray_value_does_not_become_the_scale(strays):
    with pytest.raises(InputError, match=r"row 201: .* 1 to 5 .*--missing"):
        read(STARS + strays)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([4, 5, 55], {}, "row 3: the rating 55"),
        ([*STARS, 0], {"scale": "1:5"}, "row 201: the rating 0"),
        (STARS, {"scale": "5:1"}, "LOW below HIGH"),
        (STARS, {"scale": "1:5:3"}, "do not lead"),
        (np.random.default_rng(0).zipf(1.8, 300).clip(max=90), {}, "like counts"),
    ],
)
def test_refused_scales(values, options, message):
    with pytest.raises(InputError, match=message):
        read(values, **options)


@pytest.mark.parametrize("zeros", [1, 40, 300])
def test_zeros_below_five_stars_are_asked_about(zeros):
    values = STARS + [0] * zeros
    with pytest.raises(InputError, match=r"--missing 0.*--scale 0:5"):
        read(values)
    assert read(values, missing=0).summary.ratings == 200
    assert read(values, scale="0:5").summary.ratings == 200 + zeros


@pytest.mark.parametrize(
    ("words", "options", "values"),
    [
        (["Like", "dislike"], {}, [1, 0]),
        ([True, False], {}, [1, 0]),
        (["4.0 out of 5 stars", "1 star", "2/5", "★★★☆☆", 5], {}, [4, 1, 2, 3, 5]),
        (["Good", "poor", "3"], {"values": {"good": 5, "Poor": 0}}, [5, 0, 3]),
        (["yes", "no"], {"values": "yes=1,no=-1"}, [1, -1]),
    ],
)
def test_ratings_in_words(words, options, values):
    ratings = read(words, **options).ratings
    assert list(ratings.values) == values
    assert (ratings.scale.low, ratings.scale.high) == (min(values), max(values))


def test_unknown_words_are_listed_with_the_option():
    with pytest.raises(InputError, match="--values good=NUMBER,poor=NUMBER"):
        read(["good", "poor"])


@pytest.mark.parametrize(
    "times",
    [
        [MARCH_13, APRIL_2],
        [MARCH_13 * 1000, APRIL_2 * 1000],
        [f"{MARCH_13:,}", f"{APRIL_2:,}"],
        [20240313, 20240402],
        [45364, 45384],
        ["2024-03-13", "2024-04-02"],
        ["2024-03-13T01:00:00+01:00", "2024-04-02 00:00Z"],
        ["13/03/2024", "02/04/2024"],
        ["3/13/24", "4/2/24"],
        ["3/13/2024 12:00:00 AM", "4/2/24 12:00 AM"],
        ["13.03.2024 00:00", "02.04.2024 00:00"],
        ["13/03/2024", "2024/04/02"],
        ["03 13, 2024", "04 2, 2024"],
        ["13 March 2024", "Apr 2, 2024"],
        pd.to_datetime(["2024-03-13", "2024-04-02"]),
        pd.to_datetime(["2024-03-13", "2024-04-02"], utc=True).tz_convert("Asia/Tokyo"),
        pd.to_datetime(["2024-03-13", "2024-04-02"]).date,
    ],
    ids=lambda times: str(times[0]),
)
def test_times(times):
    assert list(read([1, 5], times).ratings.times) == [MARCH_13, APRIL_2]


@pytest.mark.parametrize("times", [["now", "soon"], [0, 0], [None, None], [True, False]])
def test_unreadable_times_are_left_out(times):
    dataset = read([1, 5], times)
    assert dataset.ratings.times is None
    assert "no readable times" in " ".join(dataset.summary.notes)


def test_the_order_of_day_and_month_is_asked_for():
    dates = ["02/04/2024", "03/04/2024"]
    with pytest.raises(InputError, match="--dates day-first or --dates month-first"):
        read([1, 5], dates)
    assert read([1, 5], dates, dates="day-first").ratings.times[0] == APRIL_2
    assert read([1, 5], ["04/02/2024", "04/03/2024"], dates="month-first").ratings.times[0] == APRIL_2


def test_a_column_of_unreadable_times_is_asked_about():
    times = ["last week", "yesterday", "today"]
    with pytest.raises(InputError, match="time=none"):
        read([1, 3, 5], times)
    assert read([1, 3, 5], times, columns="time=none").ratings.times is None


def test_one_unreadable_time_loses_no_other():
    np.testing.assert_array_equal(read([1, 5], ["2024-03-13", "?"]).ratings.times, [MARCH_13, np.nan])


def test_a_repeated_pair_keeps_the_latest_and_then_the_lowest():
    rows = [("a", 1, 10), ("a", 5, 20), ("b", 4, 30), ("b", 2, 30), ("b", 1, None)]
    frame = pd.DataFrame(rows, columns=["user", "rating", "time"]).assign(item="x")
    assert list(load(frame).ratings.values) == [5, 2]
    assert list(load(frame.drop(columns="time")).ratings.values) == [1, 1]
    assert load(frame).summary.duplicates == 3


def reviews(**columns):
    return pd.DataFrame({"user": range(200), "item": "x", **columns})


LIKED, VOTES = [5, 4, 5, 3, 4, 1, 5, 2] * 25, [0, 0, 1, 0, 2, 0, 1, 5] * 25


@pytest.mark.parametrize("name", ["Score", "Helpfulness rating", "value"])
def test_a_vague_name_does_not_beat_a_column_that_looks_like_stars(name):
    frame = reviews(**{"Overall satisfaction": LIKED, name: VOTES})
    with pytest.raises(InputError, match="--columns 'user,item,Overall satisfaction'"):
        load(frame)
    assert list(load(frame, ReadOptions(columns="user,item,3")).ratings.values) == LIKED


def test_two_columns_that_look_like_stars_are_questioned():
    with pytest.raises(InputError, match=r"(?s)--columns user,item,score.*--columns user,item,delivery"):
        load(reviews(score=LIKED, delivery=LIKED[::-1]))


@pytest.mark.parametrize(
    "columns",
    [
        {"rating": LIKED, "delivery": LIKED[::-1], "Score": VOTES},
        {"Stars": np.add(VOTES, 1).clip(max=5), "weekday": STARS},
        {"Score": LIKED, "HelpfulnessNumerator": VOTES, "verified": [1, 1, 1, 0] * 50},
    ],
)
def test_other_small_numbers_raise_no_doubt(columns):
    dataset = load(reviews(**columns))
    assert list(dataset.ratings.values) == list(next(iter(columns.values())))
    assert not dataset.summary.doubts


@pytest.mark.parametrize("values", [[*STARS, 55], [*STARS, "five"], [3, 3]])
def test_a_refused_rating_names_its_column(values):
    with pytest.raises(InputError, match="column rating; --columns"):
        read(values)


@pytest.mark.parametrize(
    ("values", "may_be_missing"),
    [
        ([*STARS, "4/5", "4/10"], False),
        ([*STARS, "no"], True),
        (["good", "bad"], False),
        ([*STARS, "one", "two", "three", "four"], False),
        (STARS + ["N/A"] * 300, True),
        ([*STARS, "#DIV/0!"], True),
    ],
)
def test_only_a_mark_is_offered_as_missing(values, may_be_missing):
    with pytest.raises(InputError, match="is not a number") as refusal:
        read(values)
    assert ("--missing" in str(refusal.value)) == may_be_missing


def with_busy_user(name, rows):
    users = [f"u{k // 20}" for k in range(200)] + [name] * rows
    return pd.DataFrame({"user": users, "item": range(len(users)), "rating": np.resize(STARS, len(users))})


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("Guest", 25),
        ("[deleted]", 25),
        ("0", 45),
        (str(UUID(int=0)), 25),
        ("ann", 200),
        ("7.6561E+16", 1),
        ("7.1e+16", 1),
    ],
)
def test_an_id_that_many_people_may_share_is_asked_about(name, rows):
    frame = with_busy_user(name, rows)
    with pytest.raises(InputError, match=r"row 201: .*--shared-ids drop.*--shared-ids keep"):
        load(frame)
    assert load(frame, ReadOptions(shared_ids="keep")).summary.ratings == 200 + rows
    summary = load(frame, ReadOptions(shared_ids="drop")).summary
    assert (summary.ratings, summary.unrated, summary.users) == (200, rows, 10)


@pytest.mark.parametrize(("name", "rows"), [("ann", 99), ("Guest", 3), ("0", 30)])
def test_other_ids_are_one_person_each(name, rows):
    assert load(with_busy_user(name, rows)).summary.users == 11


def test_a_crowd_repeats_items_and_a_long_profile_does_not():
    rng = np.random.default_rng(0)
    others = [(f"u{user}", item) for user in range(80) for item in rng.choice(150, 8, replace=False)]

    def with_rows(items):
        frame = pd.DataFrame(others + [("x", item) for item in items], columns=["user", "item"])
        return load(frame.assign(rating=np.resize(STARS, len(frame))))

    assert "taken as one person" in with_rows(range(140)).summary.doubts[0]
    for items in (rng.choice(150, 140), rng.choice(30, 60)):
        with pytest.raises(InputError, match="may stand for many people"):
            with_rows(items)


def test_an_item_that_stands_for_none_is_asked_about():
    frame = pd.DataFrame({"user": np.arange(90) // 3, "item": ["mug", "hat", "(not set)"] * 30})
    with pytest.raises(InputError, match=r"the item id '\(not set\)' has 30 rows"):
        load(frame)
    assert load(frame, ReadOptions(shared_ids="drop")).summary.items == 2
    assert load(frame, ReadOptions(shared_ids="keep")).summary.items == 3


def test_an_id_is_the_same_whether_or_not_it_was_saved_as_a_float():
    frame = pd.DataFrame({"user": ["7", "7.0", "007", "8.0"], "item": range(4)})
    assert sorted(load(frame).ratings.user_ids.names) == ["007", "7", "8"]


@pytest.mark.parametrize("users", [np.array([2**56, 2**57], "float64"), np.array([2**25, 2**26], "float32")])
def test_floats_too_large_to_hold_an_id_are_refused(users):
    with pytest.raises(InputError, match="rounded"):
        load(pd.DataFrame({"user": users, "item": "x", "rating": [1, 5]}))


def test_letter_case_counts_except_in_e_mail_addresses():
    frame = pd.DataFrame(
        {"user": ["A@b.org", "a@B.org", "Ann", "ann"], "item": range(4), "rating": STARS[:4]}
    )
    assert sorted(load(frame).ratings.user_ids.names) == ["Ann", "a@b.org", "ann"]
