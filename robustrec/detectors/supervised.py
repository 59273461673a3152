"""Learns from accounts that are known to be fake or genuine, and from who reviews what they review."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.detectors.base import FAKE, GENUINE, UNKNOWN, Findings
from robustrec.detectors.explanations import within_allowance
from robustrec.detectors.features.stats import DatasetStats
from robustrec.detectors.settings import LearningSettings


def with_presumed(labels: Indices, suspect: Flags, rng: Generator, settings: LearningSettings) -> Indices:
    """Where few accounts are known to be genuine, a sample of the unsuspected ones stands in."""
    if np.sum(labels == GENUINE) >= settings.min_genuine:
        return labels
    labels = labels.copy()
    unsuspected = np.flatnonzero((labels == UNKNOWN) & ~suspect)
    labels[rng.permutation(unsuspected)[: settings.max_presumed]] = GENUINE
    return labels


def co_reviewers(stats: DatasetStats, labels: Indices, settings: LearningSettings) -> list[Floats]:
    """What is known of the others who rated each account's items, and of those who rated them alike."""
    ratings = stats.ratings
    fake, known = (labels == FAKE)[ratings.users], (labels != UNKNOWN)[ratings.users]

    def among_others(groups: Indices, prior: Floats | float) -> tuple[Floats, Floats]:
        others = np.bincount(groups, known)[groups] - known
        return (np.bincount(groups, fake)[groups] - fake + prior) / (others + 1), others

    by_item, others = among_others(ratings.items, (fake.sum() + 1) / (known.sum() + 2))
    by_level, _ = among_others(stats.item_levels, by_item)
    tainted = stats.means(by_item > settings.tainted_item)
    return [
        *summary(stats, by_item),
        *summary(stats, by_level),
        np.arcsinh(stats.means(logit(by_item)) * ratings.user_counts),
        stats.means(by_item * others) / (stats.means(others) + 1e-9),
        stats.means(others > 0),
        stats.means(by_item < settings.clean_item),
        tainted,
        np.log1p(tainted * ratings.user_counts),
    ]


def summary(stats: DatasetStats, values: Floats) -> list[Floats]:
    """Each account's mean, highest and lowest, from one value a rating."""
    starts = stats.ratings.by_user.starts[:-1]
    return [stats.means(values), np.maximum.reduceat(values, starts), np.minimum.reduceat(values, starts)]


def learnt_odds(
    columns: Sequence[Floats], labels: Indices, rng: Generator, settings: LearningSettings
) -> Floats:
    """The log-odds that each account is fake, from models that did not see its own label."""
    known, odds = np.flatnonzero(labels != UNKNOWN), np.zeros(len(labels))
    if np.bincount(labels[known], minlength=2).min() < settings.folds:
        return odds - 1
    table, seed = StandardScaler().fit_transform(np.stack(columns, axis=1)), int(rng.integers(2**31))
    unknown = np.flatnonzero(labels == UNKNOWN)
    folds = StratifiedKFold(settings.folds, shuffle=True, random_state=seed)
    for training, held_out in folds.split(known, labels[known]):
        # Trees find the interactions; the linear model carries the load where labels are few.
        trees = HistGradientBoostingClassifier(
            learning_rate=settings.learning_rate,
            max_leaf_nodes=settings.leaves,
            max_features=settings.feature_share,
            l2_regularization=settings.l2_penalty,
            random_state=seed,
        )
        scored = np.concatenate([known[held_out], unknown])
        weights = np.where(labels[scored] == UNKNOWN, 0.5 / settings.folds, 0.5)
        for model in (trees, LogisticRegression(max_iter=1_000)):
            model.fit(table[known[training]], labels[known[training]])
            odds[scored] += weights * model.decision_function(table[scored])
    odds[unknown] += _prior_shift(odds[unknown], labels[known].mean(), settings.prior_rounds)
    return odds


def _prior_shift(odds: Floats, labelled_share: float, rounds: int) -> float:
    """Labelled samples hold more fakes than the rest of a file; this finds the rest's share by EM."""
    shift = 0.0
    for _ in range(rounds):
        shift = logit((expit(odds + shift).sum() + 0.5) / (len(odds) + 1)) - logit(labelled_share)
    return min(shift, 0.0)


def likely(odds: Floats, labels: Indices, false_alarms: float | None) -> Flags:
    """More likely fake than not; under a limit, also above all but that share of the known genuine."""
    if false_alarms is None:
        return odds > 0
    genuine = odds[labels == GENUINE]
    bar = np.quantile(genuine, 1 - false_alarms, method="higher") if len(genuine) else 0
    unknown = np.where((labels == UNKNOWN) & (odds > bar), odds, 0)
    return within_allowance(unknown, false_alarms * np.sum(labels == UNKNOWN))


def labelled_findings(
    stats: DatasetStats, odds: Floats, flagged: Flags, labels: Indices, reasons: dict[int, str]
) -> Findings:
    """Labels overrule the model. `reasons` holds what else there is to say of each flagged account."""
    ratings, fake = stats.ratings, labels == FAKE
    scores = np.where(labels == UNKNOWN, np.where(flagged, np.maximum(expit(odds), 0.5), expit(odds)), fake)
    beside = np.bincount(ratings.users, stats.item_level_counts(fake).ravel()[stats.item_levels] > 0).astype(
        int
    )
    entries = "ratings" if stats.rated else "items"
    explained = {
        account: "labelled as fake"
        if fake[account]
        else f"{beside[account]} of its {entries} match those of accounts labelled as fake; {reason}"
        for account, reason in reasons.items()
    }
    return Findings(scores, flagged, explained)
