"""The settings of `imputation-ds`, and the model that runs its stages."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from pydantic import Field

from robustrec.core.errors import InputError
from robustrec.core.requirements import RATINGS, Requirements
from robustrec.data.arrays import Floats, Indices
from robustrec.data.ratings import Ratings
from robustrec.data.splits import draw_panel
from robustrec.kernels.threads import in_blocks, per_thread
from robustrec.recommenders.base import Answer, Context, Model, Query, Recommender, tie_keys
from robustrec.recommenders.imputation.beliefs import TemplateInputs, common_templates
from robustrec.recommenders.imputation.classes import STATES, Classes
from robustrec.recommenders.imputation.distances import MOST_SHARED, DistanceModel, UserPanel
from robustrec.recommenders.imputation.filling import Donors, bandwidths, fill
from robustrec.recommenders.imputation.fusion import FusedOdds, fuse
from robustrec.recommenders.imputation.ranking import ORDERS, ItemBuffers, Order, RankingParams, answer_users
from robustrec.recommenders.imputation.targets import Targets


class ImputationDS(Recommender):
    """Fills the matrix by kernel imputation, then fuses each user's experts by Dempster's rule."""

    requires: ClassVar[Requirements] = RATINGS

    order: Order = "class"
    h: float = Field(default=1.0, ge=0.01, le=100)  # the width of the density's window
    beta: float = Field(default=0.5, ge=0, le=10)  # how strongly bandwidths follow density
    rho: float = Field(default=1.0, gt=0, le=10)  # the radius of the local count, in bandwidths
    shrinkage: float = Field(default=10.0, gt=0)  # co-ratings that pull a distance to a stranger's
    experts: int = Field(default=40, ge=1)
    tau_observed: float = Field(default=1.0, ge=0.01, le=100)
    tau_imputed: float = Field(default=2.0, ge=0.01, le=100)
    kappa: float = Field(default=10.0, gt=0)  # ratings that pull a template to the global one
    alpha: float = Field(default=5.0, gt=0)  # ratings that pull a prior to the global shares
    panel: int = Field(default=8000, ge=2)  # the most accounts to which distances are measured
    cells: int = Field(default=250_000_000, ge=1)  # the most accounts x items that are imputed one by one
    _targets: tuple[int, ...] = ()

    def watching(self, targets: Sequence[int]) -> Self:
        """A copy that imputes these items from their own raters, even past `panel` and `cells`."""
        copy = self.model_copy()
        copy._targets = tuple(sorted(set(targets)))
        return copy

    @property
    def model_key(self) -> Hashable:
        return self.model_copy(update={"order": "class"})

    def notes_on(self, model: Model) -> Sequence[str]:
        return cast(ImputationModel, model).notes

    def check_size(self, ratings: Ratings) -> None:
        if np.count_nonzero(ratings.user_counts > MOST_SHARED) > 1:
            raise InputError(
                f"imputation-ds cannot compare two accounts with over {MOST_SHARED:,} ratings each. "
                "Remove them from the data, or choose another recommender."
            )

    def fit(self, ratings: Ratings, context: Context) -> "ImputationModel":
        self.check_size(ratings)
        return ImputationModel(self, ratings, context)


class ImputationModel:
    def __init__(self, settings: ImputationDS, ratings: Ratings, context: Context) -> None:
        self._settings, self._ratings, self._context = settings, ratings, context
        self.notes: tuple[str, ...] = ()
        if not len(ratings):
            return
        self._classes = classes = Classes.of(ratings)
        labels: Any = classes.labels
        hash_keys = ratings.user_ids.hash_keys(context.seed, "expert ties")
        self._distance_model = DistanceModel(
            ratings.rows(labels), hash_keys, 2 * classes.variance or 1.0, settings.shrinkage
        )

        active = np.flatnonzero(ratings.user_counts)
        self._everyone = self._panel = panel = UserPanel.of(ratings, labels, active)
        if len(active) > settings.panel:
            self._panel = panel = UserPanel.of(
                ratings, labels, draw_panel(ratings, context.seed, settings.panel)
            )
            self.notes += (
                f"imputation-ds measured distances to a random panel of {settings.panel:,} accounts. In "
                "imputing any item but the attacks' targets, those outside the panel count as strangers. "
                "A larger `panel` is closer to exact.",
            )
        whole = panel is self._everyone
        distances, experts = self._distance_model.compare(
            panel.members, panel, distances=True, experts=settings.experts * whole, threads=context.threads
        )
        # With everyone on the panel, this one pass has all that any query will need.
        self._known = (distances, experts) if whole else None
        gammas = bandwidths(distances, panel, settings.h, settings.beta)
        self._donors = Donors.of(panel, classes, gammas, settings.rho)
        stranger = np.ones((1, len(panel.members)), np.float32)
        self._usual = self._donors.impute(stranger, np.arange(ratings.n_items)).ravel()
        self._observed = ratings.rows(self._usual[ratings.items] * STATES + labels)
        targets = np.array(settings._targets, np.int64)
        targets = targets[ratings.item_counts[targets] > 0]
        self._personal = np.union1d(self._personal_items(settings.cells // len(active)), targets)
        self._targets = None
        if len(targets) and not whole:
            self._targets = Targets.of(ratings, labels, targets, self._donors, settings.panel, context.seed)

    def _personal_items(self, most: int) -> Indices:
        """The items that are imputed for each user; the others get their usual class."""
        items = self._donors.contested()
        if len(items) <= most:
            return items
        self.notes += (
            "imputation-ds imputed only the most rated items and the attacks' targets for each account "
            "separately. In the others, every missing rating got one class, chosen from all the item's "
            "ratings. A larger `cells` is closer to exact.",
        )
        counts = self._ratings.item_counts[items]
        return items[counts > np.sort(counts)[-most - 1]]

    def answer(self, query: Query, rankers: Sequence[Recommender]) -> list[Answer]:
        ratings, answers = self._ratings, Answer.stacked(query, len(rankers))
        served = np.flatnonzero(ratings.user_counts[query.users])
        if len(served):
            orders = np.array([ORDERS.index(cast(ImputationDS, ranker).order) for ranker in rankers])
            scale, ties = ratings.scale, (tie_keys(ratings, self._context.seed), ratings.item_ids.keys)
            params = RankingParams(
                orders,
                self._classes.values,
                float(scale.low),
                float(scale.high),
                ratings.item_counts > 0,
                *ties,
            )
            experts = self._experts(query.users[served])
            inputs = self._template_inputs(experts)
            own_buffers = per_thread(lambda: ItemBuffers.room_for(params.known, query.top))

            def work(start: int, stop: int) -> None:
                answer_users(
                    inputs, query, served[start:stop], experts[start:stop], params, own_buffers(), answers
                )

            in_blocks(work, len(served), self._context.threads)
        return [Answer(*parts) for parts in zip(*answers, strict=True)]

    def explain(self, user: str) -> pd.DataFrame:
        """For each item that has ratings: the user's `class`, `prediction`, `confidence` and `support`."""
        ratings = self._ratings
        users = ratings.user_ids.find([user]).astype(np.int32)
        if users[0] < 0 or not ratings.user_counts[users[0]]:
            raise InputError(f"The user {user!r} has no ratings in the data that the model was fitted on.")
        experts = self._experts(users)
        evidence = FusedOdds.blank(ratings.n_items)
        masses = fuse(self._template_inputs(experts), users[0], experts[0], evidence)[self._usual]
        masses[:, 1:] *= evidence.odds[:-1]
        masses /= masses.sum(axis=1, keepdims=True)
        columns = {
            "class": masses.argmax(axis=1) + 1,
            "prediction": masses @ self._classes.values,
            "confidence": masses.max(axis=1),
            "support": evidence.support[:-1] / max(experts.size, 1),
        }
        return pd.DataFrame(columns, pd.Index(ratings.item_ids.names, name="item"))[ratings.item_counts > 0]

    def _template_inputs(self, experts: Indices) -> TemplateInputs:
        settings, classes = self._settings, self._classes
        needed = np.unique(experts)
        filled = fill(
            needed, self._impute, self._personal, self._usual, self._observed, self._context.threads
        )
        outputs = classes.outputs(settings.tau_observed, settings.tau_imputed)
        common = common_templates(filled, needed, classes.by_item)
        return TemplateInputs(filled, outputs, common, classes.shares, settings.kappa, settings.alpha)

    def _impute(self, users: Indices) -> Indices:
        labels = self._donors.impute(self._distances(users), self._personal)
        if self._targets:
            labels[:, np.searchsorted(self._personal, self._targets.items)] = self._targets.impute(
                self._distance_model, users
            )
        return labels

    def _experts(self, users: Indices) -> Indices:
        if self._known:
            return self._known[1][np.searchsorted(self._panel.members, users)]
        count, threads = self._settings.experts, self._context.threads
        return self._distance_model.compare(
            users, self._everyone, distances=False, experts=count, threads=threads
        )[1]

    def _distances(self, users: Indices) -> Floats:
        if self._known:
            return self._known[0][np.searchsorted(self._panel.members, users)]
        return self._distance_model.compare(users, self._panel, distances=True, experts=0)[0]
