"""Margaris et al. on the best weights, and on what the ranker costs."""

import pandas as pd

from reproduction.runs import Record
from reproduction.verdicts import MARGARIS, Claim, Section, every, percent, same_editions, trainer

WEIGHTS = ["a1", "a2", "a3"]
PUBLISHED_W, EQUAL = 0.4, (1 / 3,) * 3


def judge_tuning(records: dict[str, Record]) -> Section:
    table, gaps = [], {}
    for name, record in records.items():
        grid = pd.DataFrame(record["grid"]).set_index(["metric", "w", *WEIGHTS]).sort_index()
        choose, report = (grid[grid["part"] == part] for part in ("choose", "report"))
        # The paper chooses and reports on the same users, so its gaps are over both halves.
        whole = (choose["value"] * choose["n"] + report["value"] * report["n"]) / (choose["n"] + report["n"])
        at_w = whole.xs(PUBLISHED_W, level="w")
        best_at_w = at_w.groupby("metric").max()
        gaps[name] = {
            "best_w_gap": (whole.groupby("metric").max() / best_at_w - 1).max(),
            "equal_weights_gap": (best_at_w / at_w.xs(EQUAL, level=WEIGHTS) - 1).max(),
        }
        chosen, fresh = choose["value"]["precision@3"].idxmax(), report["value"]["precision@3"]
        table.append(
            {
                "Dataset": name,
                "Best w over 0.4, %": percent([gaps[name]["best_w_gap"]]),
                "Best weights over equal, %": percent([gaps[name]["equal_weights_gap"]]),
                "Chosen w; weights": "{:g}; {:.2g} {:.2g} {:.2g}".format(*chosen),
                "Its gain on other users, %": percent([fresh[chosen] / fresh[PUBLISHED_W, *EQUAL] - 1]),
                "Cost of the grid": f"{record['cost']:.1f}x",
            }
        )
    claims = []
    for key, what in (("best_w_gap", "w = 0.4 is"), ("equal_weights_gap", "Equal factor weights are")):
        found = {name: gaps[name][key] for name in same_editions(MARGARIS)}
        claims.append(
            Claim(
                f"{what} within {100 * MARGARIS[key]:g}% of the best",
                ", ".join(f"{gap:.2%} on {name}" for name, gap in found.items()),
                "on every dataset and metric",
                every(gap <= MARGARIS[key] for gap in found.values()),
            )
        )
    return Section(claims, {"tuning": table})


def judge_overhead(records: dict[str, Record]) -> Section:
    cases = pd.DataFrame(
        {"dataset": name, **case} for name, record in records.items() for case in record["cases"]
    ).set_index(["ranker", "dataset", "case"])
    weighted, strict, limit = cases.loc["weighted"], cases.loc["confstrict"], MARGARIS["overhead"]
    claims = [
        Claim(
            f"`weighted` takes under {limit:.1%} longer than `plain`",
            f"{weighted['value'].min():+.1%} to {weighted['value'].max():+.1%}",
            "contest; a win needs the whole interval under the bound",
            trainer(weighted["high"] < limit, weighted["low"] > limit),
        ),
        Claim(
            "ConfStrict takes clearly longer than `weighted`",
            f"{strict['value'].min():+.1%} to {strict['value'].max():+.1%} over `plain`",
            "contest; a win needs intervals that do not meet",
            trainer(weighted["high"] < strict["low"], weighted["low"] > strict["high"]),
        ),
    ]
    table = [
        {"Dataset": name, "Setting": case}
        | {
            f"`{ranker}`": "{value:+.1%} ({low:+.1%} to {high:+.1%})".format(**cases.loc[ranker, name, case])
            for ranker in ("confstrict", "weighted")
        }
        for name, case in weighted.index
    ]
    return Section(claims, {"overhead": table})
