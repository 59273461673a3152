"""What every file in detectors/ must do."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch

from robustrec import check_detector
from robustrec.core.declarations import names
from robustrec.data.datasets.demo import synthesise
from robustrec.data.feedback import Implicit
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings
from robustrec.data.scale import Scale
from robustrec.detectors.detector import load_detector
from tests.detectors.attacked import poisoned
from tests.support import ratings_of

pytestmark = pytest.mark.parametrize("name", names("detectors"))

AWKWARD = {
    "one rating": ratings_of({"a": {"x": 3}}),
    "one account": ratings_of({"a": {item: 1 + item % 5 for item in range(30)}}),
    "one item": ratings_of({user: {"x": 1 + user % 5} for user in range(40)}),
    "nothing shared": ratings_of({user: {user: 1 + user % 5} for user in range(40)}),
    "all alike": ratings_of({user: dict.fromkeys(range(8), 5) for user in range(40)}),
    "no span": ratings_of({user: {user % 7: 1, 9: 1} for user in range(40)}, Scale(1, 1)),
}


@cache
def attacked():
    return poisoned(synthesise(users=300, items=400, median_length=30, seed=3), "random", 20)[0]


@cache
def findings(name):
    return load_detector(name).run(attacked(), seed=1)


def test_passes_the_public_check(name):
    check_detector(name)


def test_declares_what_it_catches_and_misses(name):
    declared = load_detector(name, {"false_alarms": "1%"}).declared
    assert declared.summary and declared.catches and declared.misses


def test_ranks_crude_fakes_first_and_explains_each_flag(name):
    found = findings(name)
    assert np.mean(np.argsort(-found.scores)[:20] >= 300) >= 0.5, (
        "crude fakes must rank first; chance is 0.06"
    )
    assert sorted(found.reasons) == list(np.flatnonzero(found.flagged))
    assert all(found.reasons.values())


def test_names_order_and_threads_change_nothing(name):
    ratings = attacked()
    place = np.random.default_rng(5).permutation(ratings.n_users)
    renamed = Ids.of(f"u{k}" for k in range(ratings.n_users))
    shuffled = Ratings.of(
        renamed,
        ratings.item_ids,
        place[ratings.users],
        ratings.items,
        ratings.values,
        ratings.feedback,
        ratings.times,
    )
    again = load_detector(name).run(shuffled, seed=1, threads=2)
    assert np.array_equal(again.scores[place], findings(name).scores)
    assert np.array_equal(again.flagged[place], findings(name).flagged)
    assert again.items == findings(name).items


def test_leaves_global_state_alone(name):
    def state():
        legacy = np.random.get_state()  # noqa: NPY002
        return (
            legacy[1].tobytes(),
            legacy[2],
            torch.get_rng_state().numpy().tobytes(),
            torch.get_num_threads(),
        )

    before = state()
    load_detector(name).run(attacked(), seed=2)
    assert state() == before


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_files_raise_no_alarm(name, case):
    ratings = AWKWARD[case]
    found = load_detector(name).run(replace(ratings, times=np.full(len(ratings), np.nan)), seed=0)
    assert not found.flagged.any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_logs_raise_no_alarm_or_ratings_are_required(name, case):
    detector, events = load_detector(name), replace(AWKWARD[case], feedback=Implicit())
    assert "ratings" in detector.requires or not detector.run(events, seed=0).flagged.any()
