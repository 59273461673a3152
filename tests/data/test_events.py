"""Events, what they add up to, and how they are split."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robustrec import Events, Explicit, Implicit, InputError, Ratings, Scale
from robustrec.data.datasets.demo_events import synthesise_events
from robustrec.data.ids import Ids
from robustrec.data.splits import ByTime, GivenTest, KFold, LeaveLast, LeaveOneOut

WEIGHTS = Implicit((("view", 1), ("buy", 5)))
LOG = synthesise_events(users=60, items=80, median_length=12, seed=3)


def events_of(rows, **keys):
    """From (user, item, kind, count, time)."""
    users, items, kinds, counts, times = map(np.array, zip(*rows, strict=True))
    return Events(
        user_ids=Ids.of("abcd"),
        item_ids=Ids.of("wxyz"),
        users=users.astype(np.int32),
        items=items.astype(np.int32),
        values=counts.astype(np.float32),
        times=times.astype(float),
        kinds=kinds,
        kind_names=("view", "buy"),
        **keys,
    )


ROWS = st.lists(
    st.tuples(*[st.integers(0, 3)] * 2, st.integers(0, 1), st.integers(1, 5), st.integers(1, 9)), min_size=1
)


@given(ROWS)
def test_merging_matches_pandas(rows):
    frame = pd.DataFrame(rows, columns=["user", "item", "kind", "count", "time"])
    pairs = frame.assign(worth=frame["count"] * (1 + 4 * frame["kind"])).groupby(["user", "item"])
    latest = frame.sort_values(["time", "count"], ascending=[False, True]).groupby(["user", "item"]).first()

    clicks, stars = (Ratings.of_events(events_of(rows), each) for each in (WEIGHTS, Explicit(Scale(1, 5))))

    assert clicks.values.tolist() == pairs["worth"].sum().tolist()
    assert clicks.times.tolist() == pairs["time"].min().tolist()
    assert (stars.values.tolist(), stars.times.tolist()) == (
        latest["count"].tolist(),
        latest["time"].tolist(),
    )


@given(ROWS, st.randoms())
def test_the_order_of_a_dated_files_rows_changes_nothing(rows, random):
    shuffled = random.sample(rows, len(rows))
    first, second = (Ratings.of_events(events_of(each), WEIGHTS) for each in (rows, shuffled))

    assert first.digest == second.digest
    assert first.events.to_frame().groupby("user")["timestamp"].is_monotonic_increasing.all()


@given(ROWS, st.randoms())
def test_the_log_always_adds_up_to_the_entries(rows, random):
    whole = Ratings.of_events(events_of(rows), WEIGHTS)
    kept = whole.keeping(np.array([random.random() < 0.6 for _ in range(len(whole))]))

    for derived in (kept, kept.only(np.array([1, 3])), kept.joined(whole)):
        again = Ratings.of_events(derived.events, WEIGHTS)
        assert again.to_frame().equals(derived.to_frame())


def test_events_have_no_scale():
    with pytest.raises(InputError, match="no rating scale"):
        _ = LOG.scale


def test_a_fakes_weighted_count_becomes_events_of_the_heaviest_kind_that_fits():
    actions = replace(events_of([(0, item, 0, 1, 1) for item in range(4)]), values=np.array([-2, 3.2, 5, 11]))
    legal = WEIGHTS.legalise(actions)

    assert (legal.kinds.tolist(), legal.values.tolist()) == ([0, 0, 1, 1], [1, 3, 1, 2])


SPLITS = [KFold(0, 3), LeaveOneOut(0), LeaveLast(), ByTime.holding_out(0.3, LOG)]


@pytest.mark.parametrize("split", SPLITS, ids=lambda split: type(split).__name__)
def test_no_event_of_a_held_out_pair_is_trained_on(split):
    held, train = LOG.keeping(split.held_out(LOG, 0)), split.train(LOG, 0)
    some = np.arange(10, 40)

    assert 0 < len(held) < len(LOG)
    assert len(train) + len(held) == len(LOG)
    assert train.events.to_frame().merge(held.to_frame(), on=["user", "item"]).empty
    assert split.train(LOG.only(some), 0).digest == train.only(some).digest


def test_leave_last_holds_out_the_last_new_item_and_stops_there():
    rows = [
        (0, 0, 0, 1, 1),
        (0, 2, 0, 1, 2),
        (0, 1, 0, 1, 3),
        (0, 0, 1, 1, 4),
        (1, 3, 0, 1, 1),
        (1, 3, 1, 1, 2),
    ]
    ratings = Ratings.of_events(events_of(rows), WEIGHTS)

    assert ratings.keeping(LeaveLast().held_out(ratings, 0)).items.tolist() == [1]
    assert LeaveLast().train(ratings, 0).values.tolist() == [1, 1, 6]


def test_a_split_by_time_trains_on_nothing_later_and_scores_only_known_users():
    split = ByTime.holding_out(0.3, LOG)
    train = split.train(LOG, 0)

    assert split.held_out(LOG, 0).mean() == pytest.approx(0.3, abs=0.01)
    assert train.events.times.max() < split.cut
    assert split.scorable(LOG).tolist() == (train.user_counts > 0).tolist() != [True] * LOG.n_users


def test_a_test_file_is_parted_again_as_it_was_given():
    held = KFold(1, 4).held_out(LOG, 0)
    train, overlapping = LOG.keeping(~held), LOG.keeping(held | (LOG.users == 5))

    whole, split = GivenTest.joining(train, overlapping)

    assert split.train(whole, 0).digest == train.digest
    assert split.held_out(whole, 0).tolist() == held.tolist()


def test_an_undated_event_is_never_taken_for_the_last():
    ratings = Ratings.of_events(events_of([(0, 0, 0, 1, np.nan), (0, 1, 0, 1, 5), (0, 2, 0, 1, 4)]), WEIGHTS)

    assert ratings.keeping(LeaveLast().held_out(ratings, 0)).items.tolist() == [1]
