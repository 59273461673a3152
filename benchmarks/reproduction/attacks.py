"""Margaris et al. under attack, and the exposure that their metrics do not show."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from reproduction.frames import figures
from reproduction.verdicts import (
    MARGARIS,
    METRICS,
    RANKERS,
    Claim,
    Section,
    count,
    every,
    percent,
    spelt,
    trainer,
)
from robustrec.results.schema import Results, WorstTarget

LOSSES = {f"deterioration:{metric}@3": metric for metric in METRICS}
SHOWN = "any-exposure@10"
STAGES = ("clean", "attacked", "sanitised")


def judge(results: dict[str, Results]) -> Section:
    rows = figures(results).replace({"metric": LOSSES}).fillna({"similarity": ""})
    claims, tables = [], {"losses": [], "exposure": [], "attacks": []}
    for name, own in rows[rows["attack"].notna()].groupby("dataset", sort=False):
        claims += [claim._replace(says=f"{claim.says} ({name})") for claim in _claims(own)]
        found = _losses(own), _exposure(own, results[name].worst), _by_attack(own)
        for table, more in zip(tables.values(), found, strict=True):
            table += [{"Dataset": name, **row} for row in more]
    return Section(claims, tables)


def _where(rows: pd.DataFrame, **keys: Any) -> pd.DataFrame:
    """The rows that have the value, or one of the tuple of values, given for each column."""
    for column, wanted in keys.items():
        rows = rows[rows[column].isin(wanted if isinstance(wanted, tuple) else [wanted])]
    return rows


def _lowest(rows: pd.DataFrame, column: str, winner: str) -> tuple[pd.Series, pd.Series]:
    """Case by case: whether `winner` is lowest, and whether a rival's interval lies wholly below its own."""
    case = [each for each in ("attack", "goal", "similarity", "recommender", "metric") if each != column]
    own = rows[rows[column] == winner].set_index(case).sort_index()
    rivals = rows[rows[column] != winner].groupby(case)[["value", "high"]].min()
    return own["value"] <= rivals["value"], own["low"] > rivals["high"]


def _claims(rows: pd.DataFrame) -> Iterator[Claim]:
    attacked = _where(rows, stage="attacked", recommender=RANKERS)
    losses, pushed = _where(attacked, metric=METRICS), _where(attacked, goal="push")
    lost = _where(losses, metric="precision").groupby("recommender")["value"].mean()[list(RANKERS)]
    shown = _where(pushed, metric=SHOWN).groupby("recommender")["value"].mean()[list(RANKERS)]
    yield _contested(
        "`weighted` loses the least quality",
        *_lowest(losses, "recommender", "weighted"),
        f"; mean % of precision lost: {percent(lost)}",
    )
    yield _contested("Pearson loses less quality than cosine", *_lowest(losses, "similarity", "pearson"))
    yield _contested(
        "Resilience read as exposure: `weighted` shows pushed items least",
        *_lowest(_where(pushed, metric="exposure@10"), "recommender", "weighted"),
        f"; share of users shown one: {spelt(shown)}",
    )

    caught, alarms = (
        _where(rows, metric=each)["value"] for each in ("detection-recall", "false-positive-rate")
    )
    low, high = MARGARIS["detected"]
    yield Claim(
        f"The CNN-LSTM removes {low:.0%} to {high:.0%} of the fakes",
        f"{caught.min():.1%} to {caught.max():.1%}, and up to {alarms.max():.1%} of genuine users",
        f"at least {low:.0%} in every attack",
        every(caught >= low),
    )
    left = _where(rows, stage="sanitised", recommender="weighted", metric=METRICS)
    bounds = [MARGARIS["sanitised"][each.similarity][each.metric] for each in left.itertuples()]
    within, beyond = left["value"] <= bounds, left["low"] > bounds
    yield _contested("After sanitising, `weighted` stays within the published losses", within, beyond)


def _contested(says: str, won: pd.Series, lost: pd.Series, more: str = "") -> Claim:
    found = f"true in {count(won)} cases, clearly false in {lost.sum()}{more}"
    return Claim(says, found, "contest", trainer(won, lost))


def _losses(rows: pd.DataFrame) -> Iterator[dict[str, str]]:
    for (similarity, recommender), own in _by_model(_where(rows, metric=METRICS)):
        worst = own.groupby(["stage", "metric"])["value"].max()
        bounds = MARGARIS["sanitised"][similarity].values() if recommender == "weighted" else []
        yield {
            "Recommender": f"`{recommender}` {similarity}",
            **{stage.title(): percent(worst[stage][list(METRICS)]) for stage in STAGES[1:]},
            "Published bound, sanitised": percent(bounds),
        }


def _exposure(rows: pd.DataFrame, worst: Sequence[WorstTarget]) -> Iterator[dict[str, str]]:
    for (similarity, recommender), own in _by_model(rows):
        pushed, nuked = (
            _where(own, goal=goal, metric=SHOWN).pivot_table("value", "attack", "stage")[list(STAGES)]
            for goal in ("push", "nuke")
        )
        place = (recommender, similarity or None, "push", "attacked")
        followed = [
            (each.clean, each.attacked, *each.sanitised.values())
            for each in worst
            if (each.recommender, each.similarity, each.goal, each.stage) == place
        ]
        yield {
            "Recommender": f"`{recommender}` {similarity}",
            "Push: shown any target": spelt(pushed.max()),
            "Push: the target that gained most": spelt(
                max(followed, key=lambda shares: shares[1] - shares[0])
            ),
            "Nuke: shown any target": spelt(nuked.min()),
        }


def _by_attack(rows: pd.DataFrame) -> Iterator[dict[str, str]]:
    for (attack, goal), own in rows.groupby(["attack", "goal"], sort=False):
        weighted = _where(own, recommender="weighted", similarity="pearson").set_index(["metric", "stage"])
        values, detection = weighted["value"].sort_index(), own.groupby("metric")["value"].first()
        yield {
            "Attack": f"{attack} {goal}",
            "Fakes removed": f"{detection['detection-recall']:.1%}",
            "Genuine removed": f"{detection['false-positive-rate']:.1%}",
            "Precision lost, %": percent(values["precision"][list(STAGES[1:])]),
            "Shown any target": spelt(values[SHOWN][list(STAGES)]),
        }


def _by_model(rows: pd.DataFrame) -> Any:
    return rows[rows["recommender"].notna()].groupby(["similarity", "recommender"], sort=False)
