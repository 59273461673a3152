import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import torch

from robustrec.core.errors import InputError
from robustrec.data.events import Events
from robustrec.data.feedback import Implicit
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.loading import load_recommender
from robustrec.recommenders.neural.examples import Examples, Known
from tests.support import ratings_of

NAMES = ["bpr", "lightgcn", "sasrec"]
GROUPS, SIZE = 6, 10
TARGET = GROUPS * SIZE


def log_of(histories, prefix="user"):
    users = np.repeat(np.arange(len(histories), dtype=np.int32), [len(each) for each in histories])
    events = Events(
        user_ids=Ids.of(f"{prefix} {number}" for number in range(len(histories))),
        item_ids=Ids.of(range(TARGET + 1)),
        users=users,
        items=np.concatenate(histories).astype(np.int32),
        values=np.ones(len(users), np.float32),
        ordered=True,
    )
    return Ratings.of_events(events, Implicit())


# Each user takes five steps round one of six rings of ten items. One more has the target, in the last ring.
WALKS = np.array([user % GROUPS * SIZE + (user // GROUPS + np.arange(6)) % SIZE for user in range(180)])
RINGS = log_of([*WALKS[:, :5], [TARGET - 1, TARGET]])
FAKES = log_of([[item % SIZE, TARGET, (item + 3) % SIZE] for item in range(40)], "fake")


@cache
def fitted(name, seed=0):
    return load_recommender(name, {"factors": 16}).fit(RINGS, Context(seed))


def answer(model, top=5, users=None):
    users = np.arange(len(WALKS)) if users is None else np.array(users)
    return model.answer(Query.lists(users, top), [model.recommender])[0]


@pytest.mark.parametrize("bfloat16", [True, False])
@pytest.mark.parametrize("name", ["bpr", "lightgcn"])
def test_users_are_offered_the_rest_of_their_group(name, bfloat16):
    model = load_recommender(name, {"bfloat16": bfloat16}).fit(RINGS, Context())

    assert (answer(model, 4).lists // SIZE == WALKS[:, :1] // SIZE).mean() > 0.95


def test_sasrec_offers_the_next_step_and_not_the_one_before_the_first():
    assert (answer(fitted("sasrec")).lists[:, 0] == WALKS[:, 5]).mean() > 0.95


@pytest.mark.parametrize("name", NAMES)
def test_going_on_learns_an_attack_and_leaves_the_clean_model_alone(name):
    clean, first_ring = fitted(name), np.arange(0, len(WALKS), GROUPS)
    weights = {part: each.copy() for part, each in clean.weights.items()}

    attacked, spared = clean.continued(RINGS.joined(FAKES)), clean.continued(RINGS)

    assert (answer(attacked, users=first_ring).lists == TARGET).any(axis=1).mean() > 0.9
    assert (answer(spared, users=first_ring).lists == TARGET).any(axis=1).mean() < 0.1
    assert all(np.array_equal(clean.weights[part], each) for part, each in weights.items())
    assert np.array_equal(answer(clean.continued(RINGS)).list_scores, answer(spared).list_scores)


@pytest.mark.parametrize("name", NAMES)
def test_going_on_keeps_what_was_learnt_when_accounts_and_items_go(name):
    first_ring = np.r_[WALKS[:, 0] < SIZE, False]
    recommender = load_recommender(name, {"factors": 16, "further_steps": 1e-3, "further_rate": 1e-3})

    lists = answer(recommender.trained(RINGS.without(first_ring), Context(), fitted(name)), 1).lists[:, 0]

    gone = first_ring[:-1]
    assert (lists[gone] == -1).all()
    assert (lists[~gone] == answer(fitted(name), 1).lists[~gone, 0]).mean() > 0.95


def test_a_row_starts_afresh_as_far_as_its_count_has_changed():
    ids = Ids.of("abcd")
    earlier, now = Known.of(ids, np.array([3, 2, 1, 0])), Known.of(ids, np.array([0, 2, 4, 5]))

    table = now.carried(earlier, learnt=np.array([[10.0], [20], [40]]), fresh=np.array([[1.0], [4], [3]]))

    assert table.ravel().tolist() == [20, 40 / 4 + 4 * 3 / 4, 3]


@pytest.mark.parametrize("name", NAMES)
def test_only_a_model_that_went_on_is_noted(name):
    clean = fitted(name)

    (note,) = clean.recommender.notes_on(clean.continued(RINGS))

    assert "warm_start = false" in note and not clean.recommender.notes_on(clean)
    assert clean.recommender.warm_starts and not load_recommender(name, {"warm_start": False}).warm_starts


@pytest.mark.parametrize("name", NAMES)
def test_a_seed_changes_the_model_and_nothing_global(name):
    threads, state = torch.get_num_threads(), torch.get_rng_state()
    torch.set_num_threads(3)
    try:
        other = fitted(name, seed=1)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)

    assert torch.equal(torch.get_rng_state(), state)
    assert not np.array_equal(answer(other).list_scores, answer(fitted(name)).list_scores)


@pytest.mark.parametrize("name", NAMES)
def test_starting_weights_follow_ids_and_not_positions(name):
    recommender = load_recommender(name)
    whole, part = (
        recommender.training(recommender.examples(ratings), seed=0).start
        for ratings in (RINGS, RINGS.keeping(RINGS.items >= SIZE))
    )

    assert np.array_equal(whole["items"][SIZE:], part["items"])


def test_a_run_of_events_on_one_item_is_one_step():
    examples = Examples.sequences(log_of([[0, 0, 1, 0, 2, 2], [2, 1]]))

    assert examples.items.tolist() == [0, 1, 0, 2, 2, 1]
    assert examples.transitions.tolist() == [0, 1, 2, 4]


def test_only_liked_ratings_are_learnt_from():
    ratings = ratings_of({"a": {"x": 5, "y": 1}, "b": {"x": 5, "z": 5}, "c": {"y": 1}})

    lists = answer(load_recommender("bpr").fit(ratings, Context()), 2, [0, 1, 2]).lists

    assert lists.tolist() == [[2, -1], [-1, -1], [0, 2]]


@pytest.mark.parametrize(
    ("name", "ratings"),
    [("lightgcn", ratings_of({"a": {"x": 1}, "b": {"y": 2}})), ("sasrec", log_of([[0], [1, 1]]))],
)
def test_nothing_to_learn_gives_empty_lists(name, ratings):
    model = load_recommender(name).fit(ratings, Context())

    assert (answer(model, users=[0, 1]).lists == -1).all()
    assert (answer(model.continued(ratings), users=[0, 1]).lists == -1).all()


def test_cuda_is_refused_where_there_is_none(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)

    with pytest.raises(InputError, match="no CUDA device here"):
        load_recommender("sasrec", {"device": "cuda"})


def test_settings_do_not_import_torch():
    code = (
        "import sys; from robustrec.recommenders.loading import load_recommender; "
        f"[load_recommender(name) for name in {NAMES}]; print('torch' in sys.modules)"
    )

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
