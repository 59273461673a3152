"""Margaris et al. on clean data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from reproduction import significance
from reproduction.frames import figures, leads
from reproduction.verdicts import (
    MARGARIS,
    METRICS,
    RANKERS,
    Claim,
    Section,
    count,
    every,
    same_editions,
    spelt,
    trainer,
)
from robustrec import Results

MAIN = "pearson K=200"
IN_STARS = ("plain", "confstrict", "weighted-stars")
SETTINGS, SAME = list(MARGARIS["means"]), same_editions(MARGARIS)
NEAR = "all within {precision} precision, {rating} rating and {ndcg} NDCG".format(**MARGARIS["tolerance"])

Nine = dict[str, Any]  # by metric, a value for each of three rankers


def judge(results: dict[str, Results], one_fold: dict[str, Results]) -> Section:
    rows, ahead = figures(results), leads(results)
    ahead = ahead[ahead["metric"].str.partition("@")[0].isin(METRICS)]
    sections = (
        _single(rows, figures(one_fold)),
        _means(rows),
        _wins(rows, ahead),
        significance.judge(rows, ahead),
    )
    return Section(
        [claim for section in sections for claim in section.claims] + [_coverage(rows)],
        {name: table for section in sections for name, table in section.tables.items()},
    )


def nine(rows: pd.DataFrame, setting: str, top: int | str = 3, rankers: Sequence[str] = RANKERS) -> Nine:
    """Means over the datasets in `rows`."""
    means = rows[rows["setting"] == setting].groupby(["metric", "recommender"])["value"].mean()
    return {metric: means[f"{metric}@{top}"][list(rankers)].to_numpy() for metric in METRICS}


def near(ours: Nine, published: Nine) -> list[bool]:
    limits = MARGARIS["tolerance"]
    return [gap <= limits[metric] for metric in METRICS for gap in abs(ours[metric] - published[metric])]


def _cells(values: Nine, suffix: str = "") -> dict[str, str]:
    return {metric + suffix: spelt(values[metric], metric) for metric in METRICS}


def _single(rows: pd.DataFrame, one_fold: pd.DataFrame) -> Section:
    published = MARGARIS["single"]
    movies, music = (rows[rows["dataset"] == name] for name in published)
    readings = [
        ("ml-1m", "folds pooled, prediction scaled (our default)", nine(movies, MAIN)),
        ("ml-1m", "folds pooled, prediction in stars", nine(movies, MAIN, rankers=IN_STARS)),
        ("ml-1m", "one fold, prediction scaled", nine(one_fold, MAIN)),
        ("ml-1m", "one fold, prediction in stars", nine(one_fold, MAIN, rankers=IN_STARS)),
        ("amazon-music", "our default, on another edition", nine(music, MAIN)),
    ]
    table = []
    for name, theirs in published.items():
        table.append({"Dataset": name, "Reading": "**published**", **_cells(theirs), "Near": ""})
        table += [
            {"Dataset": name, "Reading": reading, **_cells(ours), "Near": count(near(ours, theirs))}
            for dataset, reading, ours in readings
            if dataset == name
        ]
    claims = []
    for says, (name, _, ours) in [
        ("The nine ML-1M figures, as we read the paper", readings[0]),
        ("The same, with the formula as printed (prediction in stars)", readings[1]),
        ("The nine Digital Music figures", readings[-1]),
    ]:
        met = near(ours, published[name])
        found = f"{count(met)} near; `weighted` has precision {spelt(ours['precision'][-1:])}"
        found += f" against {spelt(published[name]['precision'][-1:])}"
        rule = NEAR if name in SAME else "needs their edition"
        claims.append(Claim(says, found, rule, every(met, testable=name in SAME)))
    return Section(claims, {"single": table})


def _means(rows: pd.DataFrame) -> Section:
    rows = rows[rows["dataset"].isin(MARGARIS["datasets"])]
    pairs = {
        f"{setting}, top {top}": (theirs, nine(rows, setting, top))
        for setting, tops in MARGARIS["means"].items()
        for top, theirs in tops.items()
    }
    overall = {metric: np.mean([ours[metric] for _, ours in pairs.values()], axis=0) for metric in METRICS}
    met = [each for theirs, ours in pairs.values() for each in near(ours, theirs)]
    table = []
    for label, (theirs, ours) in (pairs | {"all": (MARGARIS["overall"], overall)}).items():
        row = {"Setting": label}
        for metric in METRICS:
            row |= {f"{metric}, theirs": spelt(theirs[metric], metric)}
            row |= {f"{metric}, ours": spelt(ours[metric], metric)}
        table.append(row)
    claim = Claim(
        f"The means over six datasets; overall precision {spelt(MARGARIS['overall']['precision'])}",
        f"{spelt(overall['precision'])} over the {rows['dataset'].nunique()} that we have; {count(met)} near",
        "needs their six datasets",
        every(met, testable=len(SAME) == len(MARGARIS["datasets"])),
    )
    return Section([claim], {"means": table})


def _wins(rows: pd.DataFrame, ahead: pd.DataFrame) -> Section:
    claims = []
    for rival in RANKERS[:2]:
        cases = ahead[ahead["dataset"].isin(SAME) & (ahead["rival"] == rival)]
        won, lost = cases["value"] > 0, cases["high"] < 0
        found = f"ahead in {count(won)} comparisons, clearly behind in {lost.sum()}"
        if lost.any():
            found += f" ({', '.join(dict.fromkeys(cases['dataset'][lost] + ' ' + cases['setting'][lost]))})"
        says = f"`weighted` beats `{rival}` on every dataset, setting and metric"
        claims.append(Claim(says, found, "contest", trainer(won, lost)))

    by_dataset, record = rows.groupby("dataset", sort=False), []
    for name, own in by_dataset:
        served = own[(own["setting"] == MAIN) & (own["metric"] == "users-served")].set_index("recommender")
        row = {"Dataset": name, "Served": spelt(served["value"][["weighted", "pruned"]])}
        for rival, cases in ahead[ahead["dataset"] == name].groupby("rival", sort=False):
            sure = (cases["low"] > 0).sum(), (cases["high"] < 0).sum()
            row[f"Against `{rival}`"] = f"{sure[0]} / {len(cases) - sum(sure)} / {sure[1]}"
        record.append(row)
    grids = {
        f"top{top}": [
            {"Dataset": name} | {each: spelt(nine(own, each, top)["precision"]) for each in SETTINGS}
            for name, own in by_dataset
        ]
        for top in (3, 5)
    }
    return Section(claims, {"record": record, **grids})


def _coverage(rows: pd.DataFrame) -> Claim:
    served = rows[rows["metric"] == "users-served"].pivot_table(
        "value", ["dataset", "setting"], "recommender"
    )
    met = served["weighted"] >= served["plain"]
    kept = (served["pruned"] / served["plain"]).min()
    return Claim(
        "`weighted` costs no coverage, unlike pruning",
        f"serves as many users as `plain` in {count(met)} cases; `pruned` as few as {kept:.0%} of them",
        "in every case",
        every(met),
    )
