"""Invented sites under attack, as unlike each other as real ones are."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign, median_length
from robustrec.data.arrays import Flags, Indices
from robustrec.data.feedback import Explicit, FeedbackName, Implicit
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings
from robustrec.data.scale import Scale

_SCALES = (Scale(1, 5), Scale(1, 5), Scale(1, 5), Scale(0.5, 5, 0.5), Scale(1, 10), Scale(-10, 10, 0))
_RULES = ("global-normal", "item-normal", "global-normal", "item-normal", "top", "bottom")


def attacked_dataset(feedback: FeedbackName, rng: Generator) -> tuple[Ratings, Flags]:
    """Ratings or events, and which accounts are fake."""
    genuine = _genuine_ratings(rng) if feedback == "ratings" else _genuine_events(rng)
    dataset = genuine
    for _ in range(rng.integers(1, 7)):
        dataset = dataset.joined(_fakes(genuine, rng))
    return dataset, np.arange(dataset.n_users) >= genuine.n_users


def _genuine_events(rng: Generator) -> Ratings:
    # What people click or buy follows more tastes, and follows them more closely, than what they rate.
    chosen = _genuine_ratings(rng, int(_log_uniform(rng, 3, 24)), keenness=_log_uniform(rng, 1, 4))
    return replace(chosen, values=np.ones(len(chosen), np.float32), feedback=Implicit())


def _genuine_ratings(rng: Generator, n_tastes: int = 4, keenness: float = 1.0) -> Ratings:
    median = _log_uniform(rng, 2, 120)
    users = int(np.clip(_log_uniform(rng, 15_000, 60_000) / median, 400, 2_000))
    items = int(np.clip(median * _log_uniform(rng, 3, 300), 80, 3_000))
    drawn = rng.lognormal(np.log(median), rng.uniform(0.5, 1.2), users)
    lengths = np.clip(drawn, max(1, median * rng.uniform(0, 0.6)), 0.7 * items).astype(int)
    popularity = rng.normal(0, 1, items) - rng.uniform(0, 1) * rng.exponential(1, items)
    popularity = (popularity - popularity.mean()) / popularity.std()
    tastes, factors = rng.normal(0, 1, (users, n_tastes)), rng.normal(0, n_tastes**-0.5, (items, n_tastes))
    quality = rng.normal(0, rng.uniform(0.2, 0.6), items) + rng.uniform(0, 0.3) * popularity

    # People differ in how much popularity and quality draw them.
    pull = rng.uniform(0.7, 2.2) * rng.lognormal(0, rng.uniform(0.1, 0.4), (users, 1))
    appeal = pull * popularity + rng.normal(0, rng.uniform(0, 0.8), (users, 1)) * quality
    appeal += keenness * rng.uniform(0.3, 1.5) * tastes @ factors.T - np.log(
        rng.standard_exponential((users, items))
    )
    rated = np.concatenate([np.argpartition(-row, n)[:n] for row, n in zip(appeal, lengths, strict=True)])
    rater = np.repeat(np.arange(users), lengths)

    opinion = rng.normal(1, 0.35, users)[rater] * quality[rated] + rng.normal(0, 0.75, len(rater))
    opinion += 0.3 * np.sum(tastes[rater] * factors[rated], axis=1)
    opinion *= rng.uniform(0.7, 1.4) * rng.lognormal(0, rng.uniform(0.15, 0.35), users)[rater]
    stars = opinion + rng.normal(rng.uniform(3, 4.7), rng.uniform(0.3, 0.7), users)[rater]
    scale = _SCALES[rng.integers(len(_SCALES))]
    seen, rated = np.unique(rated, return_inverse=True)
    values = scale.snap(scale.low + (stars - 1) * scale.star)
    return Ratings.of(Ids.of(range(users)), Ids.of(seen), rater, rated, values, Explicit(scale))


def _fakes(genuine: Ratings, rng: Generator) -> Ratings:
    options = _rating_attack(rng) if "ratings" in genuine.provides else _event_attack(rng)
    if rng.random() < 0.4:
        chosen = str(rng.choice(["popular-liked", "near-targets"]))
        options["selected"] = {"choose": chosen, "count": int(_log_uniform(rng, 1, 20)), "rate": "top"}
    campaign = Campaign(
        targets=_targets(genuine, rng),
        goal="push" if rng.random() < 0.5 else "nuke",
        accounts=int(genuine.n_users * _log_uniform(rng, 0.01, 0.08)),
        fillers=int(np.clip(median_length(genuine) * _log_uniform(rng, 0.15, 3), 1, genuine.n_items / 2)),
        few=1,  # as the shipped weights were trained
    )
    return load_attack("random", options).forge(genuine, campaign, rng).ratings


def _event_attack(rng: Generator) -> dict[str, Any]:
    choices = [
        {"choose": "uniform"},
        {"choose": "by-popularity"},
        {"choose": "uniform", "among": _log_uniform(rng, 0.1, 0.6)},
    ]
    return {"fillers": choices[rng.integers(len(choices))]}


def _rating_attack(rng: Generator) -> dict[str, Any]:
    rule = str(rng.choice(_RULES))
    # Fillers chosen by popularity and rated like the crowd leave nothing for this network to see.
    choose = "by-popularity" if rule != "item-normal" and rng.random() < 0.15 else "uniform"
    return {
        "fillers": {"choose": choose, "rate": rule, "personal_bias": rng.random() < 0.2},
        "noise": rng.choice([0, 0, 0.3, 0.7]),
        "target_shift": rng.random() < 0.2,
    }


def _targets(genuine: Ratings, rng: Generator) -> Indices:
    count = int(_log_uniform(rng, 1, 5 if rng.random() < 0.6 else genuine.n_items / 10))
    odds = genuine.item_counts ** rng.choice([0.0, 2.0])
    return rng.choice(genuine.n_items, count, replace=False, p=odds / odds.sum())


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
