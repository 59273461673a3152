"""The rule that gives columns their roles, and the options that overrule it."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from robustrec.core.errors import InputError
from robustrec.data.dataset import ReadOptions
from robustrec.data.loading import load

ROW = np.arange(120)
USER, ITEM, STARS = ROW // 6 + 1, ROW % 6 + ROW // 30 + 1, np.resize([5, 4, 5, 3, 4, 1, 2], 120)
EMAIL, NAME = [f"b{k}@example.com" for k in USER], [f"Ann {'ABCDEFG'[k % 7]}." for k in USER]
TEXT = [f"Good gift, and I used it for {k} days." for k in ROW]
WRITTEN = pd.Timestamp("2024-01-01") + pd.to_timedelta(ROW * 31, "h")
LATER = WRITTEN + pd.to_timedelta(ROW % 20 + 3, "D")
PLAIN = {"user_id": USER, "item_id": ITEM, "rating": STARS}


def read(columns, /, **options):
    return load(pd.DataFrame(columns), ReadOptions(**options))


def offers(columns):
    """The question's options, each as keyword arguments."""
    with pytest.raises(InputError) as question:
        read(columns)
    lines = re.findall(r"\n  --(.+?)   ", str(question.value))
    return [dict([shlex.split(line)]) for line in lines]


@pytest.mark.parametrize(
    ("columns", "used"),
    [
        ({"comment_post_ID": ITEM, "comment_content": TEXT, "user_id": USER}, "user_id,comment_post_ID"),
        ({"author": NAME, "email": EMAIL, "title": "Ok", "product_handle": ITEM}, "email,product_handle"),
        ({"user": USER, "product_id": None, "sku": ITEM}, "user,sku"),
        ({"user_id": np.where(USER < 4, 0, USER), "email": EMAIL, "item": ITEM}, "email,item"),
        ({"user_id": USER, "email": np.where(USER < 9, "", EMAIL), "item": ITEM}, "user_id,item"),
        ({"user_id": USER, "session_id": ROW // 2, "verified_buyer": ROW > 9, "item": ITEM}, "user_id,item"),
        ({"Kundennummer": USER, "Artikelnummer": ITEM}, "Kundennummer,Artikelnummer"),
        ({"user": USER, "item": ITEM, "user_type": "verified_buyer"}, "user,item"),
        ({"user": NAME, "movie": [f"Heat {k}" for k in ITEM]}, "user,movie"),
    ],
)
def test_ids_fit_by_name_and_by_content(columns, used):
    summary = read(columns | {"rating": STARS}).summary
    assert ",".join(summary.columns) == f"{used},rating"
    assert set(summary.unused_columns) == columns.keys() - set(summary.columns)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"user": USER, "content": TEXT}, "no item column"),
        ({"user": USER, "review_id": ROW}, "no item column"),
        ({"order": ROW // 2, "item": ITEM}, "(?s)no user column.*--columns user=order,item=item"),
        ({"user": USER, "title": "Fine by me", "body": TEXT}, "no item column"),
        ({"reviewer": NAME, "item": ITEM}, "(?s)no user column with ids.*--columns user=reviewer,item=item"),
        ({"author": np.resize(["Anna", "Ben"], 120), "item": ITEM}, "no user column with ids"),
        ({"user": USER, "product_id": [[k, 7] for k in ITEM.tolist()]}, "one row for each item"),
        ({"user": USER, "items": [[{"sku": k}] for k in ITEM.tolist()]}, "one row for each item"),
        ({"first_name": [name[4] for name in NAME], "item": ITEM, "body": TEXT}, "no user column"),
    ],
)
def test_text_and_display_names_are_not_ids(columns, message):
    with pytest.raises(InputError, match=message):
        read(columns | {"rating": STARS})


@pytest.mark.parametrize(
    "more",
    [
        {"customer_id": USER // 2},
        {"sku": ROW % 17},
        {"stars": STARS[::-1]},
        {"date_reviewed": WRITTEN, "date_created": LATER},
        {"seen": WRITTEN},
        {"time": ROW * 37 % 900},
        {"item_id": ROW, "product_name": [f"Blue mug {k}" for k in ITEM]},
        {"user_id": ROW, "customer_unique_id": USER},
        {"event_type": np.resize(["rating", "purchase"], 120)},
    ],
    ids=str,
)
def test_each_answer_to_a_question_gives_another_reading(more):
    answers = offers(PLAIN | more)
    digests = {read(PLAIN | more, **answer).summary.digest for answer in answers}
    assert len(digests) == len(answers) >= 2


@pytest.mark.parametrize(
    "times",
    [
        {"last_moderated_time": LATER, "submission_time": WRITTEN},
        {"date": WRITTEN.date, "created_at": WRITTEN, "reply_date": LATER},
        {"updatedat": LATER, "createdat": WRITTEN},
        {"eventdate": WRITTEN},
        {"updateTime": LATER, "createTime": WRITTEN},
        {"time": WRITTEN.time, "date": WRITTEN},
        {"release_date": LATER, "watch_time": ROW, "watched_at": WRITTEN},
    ],
)
def test_the_time_is_that_of_the_rating(times):
    assert read(PLAIN | times).summary.digest == read(PLAIN | {"time": WRITTEN}).summary.digest


@pytest.mark.parametrize(
    "more",
    [{"rating": 3 + ITEM / 10}, {"product_rating": ITEM % 5 + 1}, {"value": np.resize([1, 1, 1, 2, 4], 120)}],
)
def test_averages_and_quantities_are_not_taken_for_ratings(more):
    columns = {"user": USER, "item": ITEM} | more
    assert {read(columns, **each).summary.feedback for each in offers(columns)} == {"ratings", "events"}


def test_what_describes_a_user_or_an_item_raises_no_question():
    columns = {
        "user": USER,
        "item": ITEM,
        "country": np.array(["de", "fr", "it"])[USER % 3],
        "size": ITEM * 3,
    }
    assert read(columns).summary.events == 120


def test_naming_the_kind_of_event_does_not_hide_ratings():
    assert read(PLAIN | {"what": "review"}, columns="event=what").summary.feedback == "ratings"


def test_a_missing_id_is_asked_about_first():
    columns = {"user": USER, "venue": ROW % 30, "stars": STARS, "overall": STARS[::-1]}
    assert offers(columns) == [{"columns": "user=user,item=venue"}]


def test_roles_may_be_named_in_part_and_in_any_order():
    columns = {"a": ITEM, "b": USER, "c": TEXT, "rating": STARS}
    for given in ("item=a,user=b", {"user": 2, "item": "A"}, "b,a", "b,a,rating"):
        assert read(columns, columns=given).summary.digest == read(PLAIN).summary.digest


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("state=Shown", ROW % 3 == 0),
        (["state=shown", "state=held"], ROW % 3 < 2),
        ({"state": ["shown", "held"], "item_id": 3}, (ROW % 3 < 2) & (ITEM == 3)),
        ("state!=spam", ROW % 3 < 2),
    ],
)
def test_where_keeps_some_rows_and_the_copy_keeps_all(where, kept, tmp_path):
    frame = pd.DataFrame(PLAIN | {"state": np.resize(["shown", "held", "spam"], 120)})
    frame.to_csv(tmp_path / "a.csv", index=False)
    dataset = load(tmp_path / "a.csv", ReadOptions(where=where))
    assert dataset.summary.digest == load(frame[kept]).summary.digest
    assert dataset.summary.rows == 120

    dataset.copy_without(np.arange(dataset.ratings.n_users) == 0)[1](tmp_path / "copy.csv")
    others = frame[frame["user_id"] != int(dataset.ratings.user_ids.names[0])]
    assert (tmp_path / "copy.csv").read_text() == others.to_csv(index=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "usr=user_id"}, "Did you mean 'user'"),
        ({"columns": "user=nobody"}, "no column 'nobody'"),
        ({"columns": "user=1,item=1"}, "one column twice"),
        ({"columns": "user=1,2"}, "each name once"),
        ({"where": "rating"}, "COLUMN=VALUE"),
        ({"where": "rating=9"}, "no row matches"),
        ({"values": "good=high"}, "needs a number"),
        ({"events": "view=1"}, "--columns event=NAME"),
        ({"query": "SELECT 1"}, "needs a SQLite file or a database URL"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        read(PLAIN, **options)
