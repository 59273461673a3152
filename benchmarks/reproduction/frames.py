"""Kept results as tables over all their datasets."""

import pandas as pd

from reproduction.runs import Record
from robustrec import Results


def results_of(records: dict[str, Record]) -> dict[str, Results]:
    return {name: Results.model_validate(record["results"]) for name, record in records.items()}


def figures(results: dict[str, Results]) -> pd.DataFrame:
    """The rows of metrics.csv, with their `dataset` and kNN `setting`."""
    return _with_setting(pd.concat(each.to_frame().assign(dataset=name) for name, each in results.items()))


def leads(results: dict[str, Results]) -> pd.DataFrame:
    """`weighted` less each `rival`, paired by user."""
    rows = [
        vars(each.first) | vars(each) | {"dataset": name, "rival": each.second.recommender}
        for name, found in results.items()
        for each in found.comparisons
        if each.first.recommender == "weighted"
    ]
    return _with_setting(pd.DataFrame(rows))


def _with_setting(frame: pd.DataFrame) -> pd.DataFrame:
    choices = zip(frame["similarity"], frame["neighbours"], frame["threshold"], strict=True)
    settings = [
        "" if pd.isna(similarity) else f"{similarity} " + (f"T={t:g}" if pd.isna(k) else f"K={k:.0f}")
        for similarity, k, t in choices
    ]
    return frame.assign(setting=settings).reset_index(drop=True)
