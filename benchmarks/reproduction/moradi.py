"""Moradi and Hamidzadeh's tables."""

from typing import NamedTuple

import numpy as np

from reproduction.frames import figures
from reproduction.verdicts import MORADI, UNTESTABLE, Claim, Section, every, same_editions, spelt
from robustrec import Results

SAME, SLACK = same_editions(MORADI), MORADI["tolerance"]


class Column(NamedTuple):
    theirs: str
    ours: str
    better: int = 1  # -1 where less is better
    baseline: str = "bias"


COLUMNS = {
    "MAE": Column("mae", "mae", -1),
    "Like error": Column("mae", "like-error", -1),
    "Precision": Column("precision", "like-precision"),
    "Recall": Column("recall", "like-recall"),
    "Recall at their FPR": Column("recall", "recall-at-fpr"),
    "AUC": Column("auc", "auc"),
    "HR@10": Column("hr", "hr@10", baseline="popularity"),
    "ARHR@10": Column("arhr", "arhr@10", baseline="popularity"),
}
CLAIMS = {
    "MAE, read in stars": ["MAE"],
    "MAE, read as the share of wrong like/dislike calls": ["Like error"],
    # Either can be bought with the other, so neither is a claim alone.
    "Precision and recall": ["Precision", "Recall"],
    "Recall at their false-positive rate": ["Recall at their FPR"],
    "AUC": ["AUC"],
    "Hit rate and ARHR": ["HR@10", "ARHR@10"],
}


def judge(results: dict[str, Results]) -> Section:
    published = {name: each | {"auc": MORADI["auc"]} for name, each in MORADI["figures"].items()}
    values = figures(results).set_index(["dataset", "recommender", "metric"])["value"].to_dict()
    for name, found in results.items():
        for curve in found.curves:
            rates = curve.true_positive_rates
            recall = np.interp(published[name]["fpr"], np.linspace(0, 1, len(rates)), rates)
            values[name, curve.recommender, "recall-at-fpr"] = recall

    claims = []
    for says, headings in CLAIMS.items():
        columns = [COLUMNS[heading] for heading in headings]
        theirs = np.array([[published[name][each.theirs] for each in columns] for name in SAME])
        ours = np.array([[values[name, "imputation-ds", each.ours] for each in columns] for name in SAME])
        met = (ours - theirs) * [each.better for each in columns] >= -SLACK
        says, found = f"{says}: {'; '.join(map(spelt, theirs))}", "; ".join(map(spelt, ours))
        claims.append(Claim(says, found, f"each at most {SLACK} worse", every(met.ravel())))
    others = ", ".join(edition["name"] for edition in MORADI["datasets"].values() if not edition["same"])
    claims += [
        Claim(f"The figures on {others}", "see below", "needs their editions", UNTESTABLE),
        Claim("It beats four other published methods", "", "needs those methods", UNTESTABLE),
    ]

    table = []
    for name, found in published.items():
        rows = {"published": [found[each.theirs] for each in COLUMNS.values()]}
        if name in results:
            rows["`imputation-ds`"] = [values[name, "imputation-ds", each.ours] for each in COLUMNS.values()]
            rows["baseline"] = [values[name, each.baseline, each.ours] for each in COLUMNS.values()]
        for label, row in rows.items():
            cells = {heading: spelt([value]) for heading, value in zip(COLUMNS, row, strict=True)}
            table.append({"Dataset": name, "Figures": label, **cells})
    return Section(claims, {"moradi": table})
