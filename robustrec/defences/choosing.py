"""`cap = "auto"`: the tightest cap that keeps lists full at a small cost, on a validation split."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from robustrec.data.arrays import Indices, ratio
from robustrec.data.ratings import Ratings
from robustrec.data.splits import entry_lots
from robustrec.defences.allocation import Recipients
from robustrec.defences.cap import ExposureCap
from robustrec.defences.rankings import Rankings
from robustrec.recommenders.base import Context, Query, Recommender

LADDER = (1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 15.0, 20.0, 30.0, 50.0, 100.0)
MOST_COST = 0.02  # of recall
_FOLDS = 5  # one of them is the validation split


class Choice(NamedTuple):
    cap: ExposureCap
    affordable: bool  # if not, it is the loosest that was tried


def describe_choices(choices: Mapping[str, Choice]) -> Iterator[str]:
    """Sentences on the choices, which are by the recommender's name."""
    terms = f"keeps lists full and costs under {MOST_COST:.0%} of recall on a validation split"
    if found := [f"{each.cap.cap:g} for {name}" for name, each in choices.items() if each.affordable]:
        yield (
            f"The cap is {', '.join(found)}: the tightest that {terms}. "
            'Pin that number in place of "auto", as the bound holds for a fixed cap.'
        )
    if failed := [name for name, each in choices.items() if not each.affordable]:
        yield f"For {', '.join(failed)}, no cap up to {LADDER[-1]:g} {terms}, so that one was used."


def choose_caps(
    wanting: Sequence[tuple[Recommender, int]], train: Ratings, query: Query, context: Context, *, once: bool
) -> list[Choice]:
    """For each recommender, with its allowance. They share one model. `once` is as in `Rankings`."""
    held = entry_lots(train, context.seed, "cap validation") % np.uint64(_FOLDS) == 0
    known, liked = train.keeping(~held), train.keeping(held & (train.values >= train.scale.liked))
    rankers = [ranker for ranker, _ in wanting]
    recipients = Recipients.among(known, query.users, known.n_users, context.seed)
    rankings = Rankings(rankers[0].fit(known, context), rankers, query, recipients, once=once)

    def choose(ranker: Recommender, allowance: int) -> Choice:
        uncapped = rankings.answer(ranker, None).lists
        enough = (1 - MOST_COST) * _recalled(uncapped, query.users, liked)
        for cap in (ExposureCap(step, allowance) for step in LADDER):
            lists = rankings.answer(ranker, cap).lists
            if np.array_equal(lists < 0, uncapped < 0) and _recalled(lists, query.users, liked) >= enough:
                return Choice(cap, affordable=True)
        return Choice(cap, affordable=False)

    return [choose(*each) for each in wanting]


def _recalled(lists: Indices, users: Indices, liked: Ratings) -> float:
    """The sum over users of the share of their liked items that their list holds."""
    pairs = liked.users.astype(np.int64) * liked.n_items + liked.items
    found = np.isin(users[:, None].astype(np.int64) * liked.n_items + lists, pairs) & (lists >= 0)
    return float(ratio(found.sum(axis=1), liked.user_counts[users], 0).sum())
