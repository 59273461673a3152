"""A torch recommender that no fake can move, but whose every fit is a little different."""

import pandas as pd
import torch

from robustrec.recommenders.base import Recommender
from robustrec.recommenders.external.training import training_table
from robustrec.recommenders.scoring import BlockScores, ScoringModel


class IgnoresFakes:
    def __init__(self, genuine):
        self.genuine = set(genuine)

    def fit(self, ratings):
        # Its luck follows its whole input, so that a fixed seed does not hide the noise.
        torch.set_num_threads(1)
        torch.manual_seed(
            torch.initial_seed() % 2**31 + int(pd.util.hash_pandas_object(ratings).sum() % 2**31)
        )
        ratings = ratings[ratings["user"].isin(self.genuine)]
        (users, self.users), (items, self.items) = (ratings[key].factorize() for key in ("user", "item"))
        users, items = torch.tensor(users), torch.tensor(items)
        values = torch.tensor(ratings["rating"].to_numpy(), dtype=torch.float32)
        values -= values.mean()
        by_user, by_item = (0.3 * torch.randn(len(ids), 8) for ids in (self.users, self.items))
        for _ in range(8):
            for own, other, rows, columns in (
                (by_user, by_item, users, items),
                (by_item, by_user, items, users),
            ):
                errors = values - (by_user[users] * by_item[items]).sum(1)
                steps = torch.zeros_like(own).index_add_(0, rows, errors[:, None] * other[columns])
                own += steps / (torch.bincount(rows)[:, None] + 10)
        self.scores = (by_user @ by_item.T).numpy()

    def score(self, user, items):
        if user not in self.users:
            return [-float("inf")] * len(items)
        return self.scores[self.users.get_loc(user), self.items.get_indexer(items)]


class InProcess(Recommender):
    """The same model without a process for each fit, which would take most of the time."""

    genuine: tuple[str, ...]

    def fit(self, ratings, context):
        torch.manual_seed(context.seed)
        model = IgnoresFakes(self.genuine)
        model.fit(training_table(ratings, context.seed))
        rows, columns = (
            model.users.get_indexer(ratings.user_ids.names),
            model.items.get_indexer(ratings.item_ids.names),
        )
        return ScoringModel(
            lambda users: BlockScores(model.scores[rows[users]][:, columns]), ratings, context
        )
