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
from robustrec.detectors.explanations import affordable
from robustrec.detectors.features.stats import Survey

FOLDS = 5
_ENOUGH_GENUINE = 100
_MOST_PRESUMED = 5_000


def with_presumed(labels: Indices, suspect: Flags, rng: Generator) -> Indices:
    """Where few accounts are known to be genuine, a sample of the unsuspected ones stands in."""
    if np.sum(labels == GENUINE) >= _ENOUGH_GENUINE:
        return labels
    labels = labels.copy()
    labels[rng.permutation(np.flatnonzero((labels == UNKNOWN) & ~suspect))[:_MOST_PRESUMED]] = GENUINE
    return labels


def co_reviewers(survey: Survey, labels: Indices) -> list[Floats]:
    """What is known of the others who rated each account's items, and of those who rated them alike."""
    ratings = survey.ratings
    fake, known = (labels == FAKE)[ratings.users], (labels != UNKNOWN)[ratings.users]

    def among_others(groups: Indices, prior: Floats | float) -> tuple[Floats, Floats]:
        others = np.bincount(groups, known)[groups] - known
        return (np.bincount(groups, fake)[groups] - fake + prior) / (others + 1), others

    by_item, others = among_others(ratings.items, (fake.sum() + 1) / (known.sum() + 2))
    by_mark, _ = among_others(survey.marks, by_item)
    tainted = survey.means(by_item > 0.8)
    return [
        *summary(survey, by_item),
        *summary(survey, by_mark),
        np.arcsinh(survey.means(logit(by_item)) * ratings.user_counts),
        survey.means(by_item * others) / (survey.means(others) + 1e-9),
        survey.means(others > 0),
        survey.means(by_item < 0.2),
        tainted,
        np.log1p(tainted * ratings.user_counts),
    ]


def summary(survey: Survey, values: Floats) -> list[Floats]:
    """Each account's mean, highest and lowest, from one value a rating."""
    starts = survey.ratings.by_user.starts[:-1]
    return [survey.means(values), np.maximum.reduceat(values, starts), np.minimum.reduceat(values, starts)]


def learnt_odds(columns: Sequence[Floats], labels: Indices, rng: Generator) -> Floats:
    """The log-odds that each account is fake, from models that did not see its own label."""
    known, odds = np.flatnonzero(labels != UNKNOWN), np.zeros(len(labels))
    if np.bincount(labels[known], minlength=2).min() < FOLDS:
        return odds - 1
    table, seed = StandardScaler().fit_transform(np.stack(columns, axis=1)), int(rng.integers(2**31))
    unknown = np.flatnonzero(labels == UNKNOWN)
    for taught, spared in StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(known, labels[known]):
        # Trees find the interactions; the linear model carries the load where labels are few.
        trees = HistGradientBoostingClassifier(
            learning_rate=0.08, max_leaf_nodes=15, max_features=0.3, l2_regularization=1, random_state=seed
        )
        judged = np.concatenate([known[spared], unknown])
        weights = np.where(labels[judged] == UNKNOWN, 0.5 / FOLDS, 0.5)
        for model in (trees, LogisticRegression(max_iter=1_000)):
            model.fit(table[known[taught]], labels[known[taught]])
            odds[judged] += weights * model.decision_function(table[judged])
    odds[unknown] += _prior_shift(odds[unknown], labels[known].mean())
    return odds


def _prior_shift(odds: Floats, taught: float) -> float:
    """Labelled samples hold more fakes than the rest of a file; this finds the rest's share by EM."""
    shift = 0.0
    for _ in range(50):
        shift = logit((expit(odds + shift).sum() + 0.5) / (len(odds) + 1)) - logit(taught)
    return min(shift, 0.0)


def likely(odds: Floats, labels: Indices, false_alarms: float | None) -> Flags:
    """More likely fake than not; under a limit, also above all but that share of the known genuine."""
    if false_alarms is None:
        return odds > 0
    genuine = odds[labels == GENUINE]
    bar = np.quantile(genuine, 1 - false_alarms, method="higher") if len(genuine) else 0
    unknown = np.where((labels == UNKNOWN) & (odds > bar), odds, 0)
    return affordable(unknown, false_alarms * np.sum(labels == UNKNOWN))


def labelled_findings(
    survey: Survey, odds: Floats, flagged: Flags, labels: Indices, reasons: dict[int, str]
) -> Findings:
    """Labels overrule the model. `reasons` holds what else there is to say of each flagged account."""
    ratings, fake = survey.ratings, labels == FAKE
    scores = np.where(labels == UNKNOWN, np.where(flagged, np.maximum(expit(odds), 0.5), expit(odds)), fake)
    beside = np.bincount(ratings.users, survey.mark_counts(fake).ravel()[survey.marks] > 0).astype(int)
    told = {
        account: "labelled as fake"
        if fake[account]
        else f"{beside[account]} of its ratings match those of accounts labelled as fake; {reason}"
        for account, reason in reasons.items()
    }
    return Findings(scores, flagged, told)
