"""The ANOVA table of Margaris et al., who do not say which rankers are its groups."""

import numpy as np
import pandas as pd
from scipy import stats

from reproduction.verdicts import MARGARIS, METRICS, RANKERS, Claim, Section, count, every, same_editions

LEVEL = 0.05
TWO, THREE = "`weighted` against `confstrict`", "All three rankers"


def judge(rows: pd.DataFrame, ahead: pd.DataFrame) -> Section:
    case = ["dataset", "setting", "metric"]
    pairs = ahead[ahead["rival"] == "confstrict"].set_index(case)["anova_p"]
    trios = rows[rows["recommender"].isin(RANKERS)].groupby(case)
    table, agreed = [], {TWO: [], THREE: []}
    for name, settings in MARGARIS["anova"].items():
        for setting, theirs in settings.items():
            cases = [(name, setting, f"{metric}@3") for metric in METRICS]
            ours = {
                TWO: [pairs[each] for each in cases],
                THREE: [_anova(trios.get_group(each)) for each in cases],
            }
            cells = {
                key: " ".join(f"{p:.2g}" for p in found) for key, found in ({"Theirs": theirs} | ours).items()
            }
            table.append({"Dataset": name, "Setting": setting, **cells})
            for reading in ours if name in same_editions(MARGARIS) else ():
                agreed[reading].append((min(ours[reading]) < LEVEL) == (min(theirs) < LEVEL))
    claim = Claim(
        "Where the gain is significant (their ANOVA table)",
        f"the same answer in {count(agreed[TWO])} cases with two groups, {count(agreed[THREE])} with three",
        f"under either reading, every case agrees on whether any p is under {LEVEL}",
        every(max(agreed.values(), key=sum)),
    )
    return Section([claim], {"anova": table})


def _anova(groups: pd.DataFrame) -> float:
    """From each group's mean, size and interval, which is a t interval and so gives its variance."""
    means, sizes = groups["value"], groups["n"]
    variances = sizes * ((means - groups["low"]) / stats.t.ppf(0.975, sizes - 1)) ** 2
    between = sizes @ (means - np.average(means, weights=sizes)) ** 2 / (len(groups) - 1)
    within = np.average(variances, weights=sizes - 1)
    return float(stats.f.sf(between / within, len(groups) - 1, (sizes - 1).sum()))
