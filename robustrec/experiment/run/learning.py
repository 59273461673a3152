"""Whether a user's own recommender learns from the ratings that it is given.

One that reads its own database never meets the fakes, and no figure of an attack tells it from one that
withstands them. So it is also fitted on ratings that are scrambled, which any learner must answer to.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from robustrec.data.arrays import Indices, ratio
from robustrec.data.ratings import Ratings
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.failures import noting
from robustrec.recommenders.base import Context, Query, Recommender
from robustrec.results.schema import Failure, Row

_MOST_ASKED, _TOP = 100, 10


def learning_rows(plan: Plan, failures: Sequence[Failure]) -> Iterator[Row]:
    """A row for each of the user's recommenders that is attacked and has not failed already."""
    broken = {each.recommender for each in failures}
    for group in plan.model_groups if plan.all_attacks else ():
        members = [plan.recommenders[place] for place in group]
        if own := [each for each in members if each.part.own and each.part.name not in broken]:
            learns = None
            with noting([], []):  # it may refuse such data; the attacks' figures then have to tell
                learns = float(_learns(plan, own[0].recommender))
            yield from (Row(**each.columns, stage="clean", metric="learns", value=learns) for each in own)


def _learns(plan: Plan, recommender: Recommender) -> bool:
    """Asked without any cap, whose limits would change the lists of a model that learns nothing."""
    context = Context.for_data(plan.ratings, plan.scenario.seed)
    train = plan.first_training_ratings()
    asked = np.sort(np.argsort(-train.user_counts, kind="stable")[: min(_MOST_ASKED, train.n_users // 10)])

    def lists(ratings: Ratings) -> Indices:
        return recommender.fit(ratings, context).answer(Query.lists(asked, _TOP), [recommender])[0].lists

    first, again, scrambled = map(lists, (train, train, _scrambled(train, asked, plan.scenario.seed)))
    if np.array_equal(first, again):
        return not np.array_equal(first, scrambled)
    # Its lists vary by chance, so they must change by clearly more than that.
    return _replaced(first, scrambled) > _replaced(first, again) ** 0.5


def _scrambled(ratings: Ratings, asked: Indices, seed: int) -> Ratings:
    """Half of the items made obscure, for a model that only counts, and every rating mirrored.

    No user or item disappears and those `asked` keep what they rated, or even a fixed ranking would change.
    """
    kept = (ratings.item_ids.hash_keys(seed, "scramble") % 2 == 0)[ratings.items] | np.isin(
        ratings.users, asked
    )
    for owners in (ratings.users, ratings.items):
        kept[np.unique(owners, return_index=True)[1]] = True
    if "ratings" not in ratings.provides:
        return ratings.keeping(kept)
    scale = ratings.scale
    mirrored = scale.snap(scale.low + scale.high - ratings.values).astype(np.float32)
    return replace(ratings, values=mirrored).keeping(kept)


def _replaced(lists: Indices, others: Indices) -> float:
    """The share of the listed items that are not in the same user's other list."""
    gone = (lists[:, :, None] != others[:, None, :]).all(axis=2)
    return float(ratio(gone[lists >= 0].sum(), (lists >= 0).sum(), 0))
