"""What the neural recommenders share: their settings, fitting, and going on from a fitted model."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from robustrec.core.devices import Device
from robustrec.data.arrays import Floats
from robustrec.data.ratings import Ratings
from robustrec.recommenders.base import Answer, Context, Model, Query, Recommender
from robustrec.recommenders.factors.products import ItemFactors
from robustrec.recommenders.neural.examples import Examples, Known
from robustrec.recommenders.scoring import BlockScores, ScoringModel

if TYPE_CHECKING:
    from robustrec.recommenders.neural.trainer import TrainableNetwork


class Training(NamedTuple):
    """How one model is to be trained on some examples."""

    network: "TrainableNetwork"
    start: dict[str, Floats]  # "users" and "items" have a row for each one that is known
    learning_rates: dict[str, float]
    steps: int
    temperature: float


class NeuralRecommender(Recommender):
    """Scores an item by the cosine of its vector and the user's, plus a share of its log popularity."""

    randomised: ClassVar[bool] = True
    slow: ClassVar[bool] = True

    factors: int = Field(default=64, ge=2, le=1024)
    negatives: int = Field(default=512, ge=1, le=65_536)  # a block's scores then fit in the cache
    popularity: float = Field(default=0.5, ge=0, le=1)  # a cosine cannot learn it as a length would
    weight_decay: float = Field(default=0.0, ge=0, le=1)
    warm_start: bool = True
    # As shares of a fit's steps and learning rates. With less, some attacks are understated.
    further_steps: float = Field(default=0.3, gt=0, le=10)
    further_rate: float = Field(default=0.6, gt=0, le=1)
    device: Device = "cpu"
    bfloat16: bool = True  # for the arithmetic, on processors that have it

    @property
    def warm_starts(self) -> bool:
        return self.warm_start

    def notes_on(self, model: Model) -> Sequence[str]:
        if not (isinstance(model, NeuralModel) and model.warm):
            return ()
        return (
            "Each stage, the clean one too, went on from one model of the clean data for "
            f"{self.further_steps:.0%} of a fit's steps. That usually overstates a push. "
            "Set warm_start = false to fit each stage afresh.",
        )

    @abstractmethod
    def examples(self, ratings: Ratings) -> Examples:
        """What it learns from."""

    @abstractmethod
    def training(self, examples: Examples, seed: int) -> Training | None:
        """None where there is nothing to learn."""

    def fit(self, ratings: Ratings, context: Context) -> "NeuralModel":
        return self.trained(ratings, context, None)

    def trained(self, ratings: Ratings, context: Context, earlier: "NeuralModel | None") -> "NeuralModel":
        examples = self.examples(ratings)
        known = {"users": examples.known_users, "items": examples.known_items}
        # A user who liked nothing keeps a vector of zeros, and so is offered what is popular.
        users, items = (np.zeros((n, self.factors), np.float32) for n in (ratings.n_users, ratings.n_items))
        biases = np.full(ratings.n_items, np.nan, np.float32)
        weights: dict[str, Floats] = {}
        if training := self.training(examples, context.seed):
            from robustrec.recommenders.neural.trainer import Trainer  # torch is slow to import

            if earlier and earlier.weights:
                training = self._further(training, earlier, known)
            prior = self.popularity * np.log(examples.audiences)
            trainer = Trainer(
                steps=training.steps,
                learning_rates=training.learning_rates,
                weight_decay=self.weight_decay,
                negatives=self.negatives,
                temperature=training.temperature,
                prior=prior - prior.mean(),
                item_keys=known["items"].ids.hash_keys(context.seed, "neural negatives"),
                device=self.device,
                bfloat16=self.bfloat16,
            )
            result = trainer.train(training.network, training.start)
            users[known["users"].positions], items[known["items"].positions] = result.users, result.items
            weights, biases[known["items"].positions] = result.weights, training.temperature * prior
        laid_out = ItemFactors(items)
        scoring = ScoringModel(
            lambda block: BlockScores(laid_out.scores(users[block]) + biases), ratings, context
        )
        return NeuralModel(self, scoring, weights, known, warm=earlier is not None)

    def _further(self, fresh: Training, earlier: "NeuralModel", known: dict[str, Known]) -> Training:
        start = dict(earlier.weights)
        for name in start.keys() & known.keys():
            start[name] = known[name].carried(earlier.known[name], start[name], fresh.start[name])
        return fresh._replace(
            start=start,
            steps=max(round(self.further_steps * fresh.steps), 1),
            learning_rates={name: self.further_rate * rate for name, rate in fresh.learning_rates.items()},
        )


@dataclass(frozen=True, eq=False)
class NeuralModel:
    recommender: NeuralRecommender
    scoring: ScoringModel
    weights: dict[str, Floats]  # empty where there was nothing to learn
    known: dict[str, Known]  # whose the rows of "users" and "items" are
    warm: bool  # whether it went on from another model

    def answer(self, query: Query, rankers: Sequence[Recommender]) -> list[Answer]:
        return self.scoring.answer(query, rankers)

    def continued(self, ratings: Ratings) -> "NeuralModel":
        return self.recommender.trained(ratings, self.scoring.context, self)
