"""Chooses a cap from the data.

"auto" is the tightest cap from 1 up that keeps lists full at a small cost, on a validation split. "tight"
gives just enough places for the lists, whatever that costs, so that little room is left for fakes to take.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from robustrec.data.arrays import Indices, ratio
from robustrec.data.ratings import Ratings
from robustrec.data.splits import entry_keys
from robustrec.defences.cap.allocation import Recipients
from robustrec.defences.cap.limits import LARGEST_CAP, ExposureCap, Rule, supporters
from robustrec.defences.cap.rankings import Rankings
from robustrec.recommenders.base import Context, Query, Recommender

LADDER = (1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 15.0, 20.0, 30.0, 50.0, 100.0)
MOST_COST = 0.02  # of recall
_FOLDS = 5  # one of them is the validation split
_PLACES_A_SLOT = 1.1  # under "tight"; a little over 1, as nobody can take a place of an item that they rated


class Choice(NamedTuple):
    cap: ExposureCap
    rule: Rule = "auto"
    affordable: bool = True  # if not, it is the loosest that "auto" tried


def describe_choices(choices: Mapping[str, Choice]) -> Iterator[str]:
    """Sentences on the choices, which are by the recommender's name."""
    terms = f"keeps lists full and costs under {MOST_COST:.0%} of recall on a validation split"
    reasons = {"auto": f"the tightest that {terms}", "tight": "just enough places to fill the lists"}
    for rule, reason in reasons.items():
        made = {name: each for name, each in choices.items() if each.rule == rule and each.affordable}
        if numbers := ", ".join(f"{each.cap.cap:g} for {name}" for name, each in made.items()):
            yield f"The cap is {numbers}: {reason}. Pin that number, as the bound holds for a fixed cap."
    if failed := [name for name, each in choices.items() if not each.affordable]:
        yield f"For {', '.join(failed)}, no cap up to {LADDER[-1]:g} {terms}, so that one was used."


def tight_cap(ratings: Ratings, lists: int, top: int, allowance: int) -> Choice:
    """For this many lists of this length, to two significant digits."""
    cap = _PLACES_A_SLOT * max(lists, 1) * top / max(supporters(ratings).sum(), 1)
    return Choice(ExposureCap(min(float(f"{cap:.2g}"), LARGEST_CAP), allowance), "tight")


def choose_caps(
    wanting: Sequence[tuple[Recommender, Rule, int]],
    train: Ratings,
    query: Query,
    context: Context,
    *,
    once: bool,
) -> list[Choice]:
    """For each recommender, by its rule and with its allowance. They share one model.

    `once` is as in `Rankings`.
    """
    held = entry_keys(train, context.seed, "cap validation") % np.uint64(_FOLDS) == 0
    known, liked = train.keeping(~held), train.keeping(held & train.relevant)
    rankers = [ranker for ranker, *_ in wanting]

    @cache
    def rankings() -> Rankings:
        recipients = Recipients.among(known, query.users, known.n_users, context.seed)
        return Rankings(rankers[0].fit(known, context), rankers, query, recipients, once=once)

    def choose(ranker: Recommender, rule: Rule, allowance: int) -> Choice:
        if rule == "tight":
            return tight_cap(train, int(np.count_nonzero(train.user_counts)), query.top, allowance)
        uncapped = rankings().answer(ranker, None).lists
        enough = (1 - MOST_COST) * _recalled(uncapped, query.users, liked)
        for cap in (ExposureCap(step, allowance) for step in LADDER):
            lists = rankings().answer(ranker, cap).lists
            if np.array_equal(lists < 0, uncapped < 0) and _recalled(lists, query.users, liked) >= enough:
                return Choice(cap)
        return Choice(cap, affordable=False)

    return [choose(*each) for each in wanting]


def _recalled(lists: Indices, users: Indices, liked: Ratings) -> float:
    """The sum over users of the share of their liked items that their list holds."""
    pairs = liked.users.astype(np.int64) * liked.n_items + liked.items
    found = np.isin(users[:, None].astype(np.int64) * liked.n_items + lists, pairs) & (lists >= 0)
    return float(ratio(found.sum(axis=1), liked.user_counts[users], 0).sum())
