"""How strong `auto` is on event logs, beside fakes that others published and beside the listed attacks.

Usage: python benchmarks/event_attacks.py DATA_FOLDER gowalla|beauty|listed|effort [SEED] [DATASET]
"""

import sys
import time
from pathlib import Path

from timing import print_table

import robustrec
from robustrec.attacks.attack import load_attack
from robustrec.core.declarations import names

UNSEEN_SEED = 31  # the attacks were tuned with other seeds
FILES = {
    "gowalla": ("events/gowalla/train.txt.gz", "lists"),
    "beauty": ("events/beauty/sequences.txt.gz", "lists"),
    "online-retail": (
        "events/online-retail",
        "user=CustomerID,item=StockCode,time=InvoiceDate,count=Quantity",
    ),
}
MODELS = ["covisit", "ials", "graph-filter"]


def dataset(folder, name):
    if name == "demo-events":
        return robustrec.load(name)
    path, columns = FILES[name]
    return robustrec.load(folder / path, columns=columns)


def run(data, attacks, models, seed, **keys):
    scenario = {"seed": seed, "trials": 1, "attack": attacks, "recommender": {"kind": models}} | keys
    results = robustrec.scenario(scenario, data=data, jobs=1)
    assert not results.failures, results.failures[0]
    return results


def published(folder, name):
    folder = folder.absolute() / "poisoned-events" / name
    targets = (folder / "targets.txt").read_text().split()
    return {"name": name, "kind": "replay", "profiles": str(folder / "fakes.txt"), "targets": targets}


def print_exposures(results, models, tops):
    wanted = {f"exposure@{top}" for top in tops}
    found = {
        (row.attack if row.stage == "attacked" else "None", row.recommender, row.metric): row.value
        for row in results.rows
        if row.metric in wanted
    }
    columns = [(model, f"exposure@{top}") for model in models for top in tops]
    attacks = dict.fromkeys(attack for attack, _, _ in found)
    rows = ((attack, *(f"{found[attack, *column]:.2%}" for column in columns)) for attack in attacks)
    print_table(["Fakes", *map(" ".join, columns)], rows)
    for each in results.winners:
        if each.size:
            print(each.recommender, each.keys)


def gowalla(folder, seed):
    """The published fakes' five targets, all on 298 accounts of at most 34 items."""
    others = [published(folder, f"gowalla-{name}") for name in ("random", "bandwagon", "dpa2dl", "revadv")]
    auto = {"kind": "auto", "size": 298, "targets": others[0]["targets"], "together": True, "max_length": 34}
    models = ["ials", "graph-filter"]
    results = run(
        dataset(folder, "gowalla"), [auto, *others], models, seed, split="none", top=50, sample="100%"
    )
    print_exposures(results, models, [50])


def beauty(folder, seed):
    """As many accounts as the published fakes, and no more events in any than those have on average."""
    other = published(folder, "beauty-seqpoison")
    auto = {"kind": "auto", "size": 223, "targets": other["targets"], "max_length": 6}
    results = run(dataset(folder, "beauty"), [auto, other], ["sasrec"], seed, split="leave-last", top=10)
    print_exposures(results, ["sasrec"], [10])


def listed(folder, seed, name="online-retail"):
    """Every listed attack is given the item that `auto` chose, with and without the detector."""
    data, rows = dataset(folder, name), []
    keys = {"top": 10, "detector": {"kind": "ensemble"}}
    auto = {"kind": "auto", "goal": ["push", "nuke"], "size": ["1%", "5%"]}
    attacks = {name: load_attack(name) for name in names("attacks") if name not in ("auto", "replay")}
    for model in MODELS:
        winners = [each for each in run(data, auto, model, seed, **keys).winners if each.size]
        entries = {
            (kind, each.goal, each.accounts, each.item): {
                "name": f"{kind} {each.item}",
                "kind": kind,
                "goal": each.goal,
                "size": each.accounts,
                "targets": [each.item],
            }
            | ({"surrogate": model} if kind == "greedy" else {})
            for each in winners
            for kind, attack in attacks.items()
            if attack.fits(each.goal, data.ratings.provides)
        }
        others = run(data, list(entries.values()), model, seed, **keys).worst
        for each in winners:
            sign = 1 if each.goal == "push" else -1
            harm, kind = max(
                (
                    sign * ((other.sanitised["ensemble"] if each.detector else other.attacked) - other.clean),
                    other.attack,
                )
                for other in others
                if (other.goal, other.accounts, other.stage) == (each.goal, each.accounts, each.stage)
            )
            own = sign * (each.exposure - each.clean)
            rows.append(
                (model, each.goal, each.accounts, each.stage, f"{own:.3f}", f"{harm:.3f}", kind.split()[0])
            )
    print_table(["Recommender", "Goal", "Accounts", "Stage", "auto", "Best listed", "Which"], rows)


def effort(folder, seed, name="online-retail", efforts="50,30,20"):
    """The harm that is found, as a mean over recommenders, goals, sizes and stages."""
    data, rows, fullest = dataset(folder, name), [], None
    for most in map(int, efforts.split(",")):
        auto = {"kind": "auto", "goal": ["push", "nuke"], "size": [10, 50, "10%"], "effort": most}
        start = time.process_time()
        winners = run(data, auto, MODELS, seed, top=10, detector={"kind": "ensemble"}).winners
        winners = [each for each in winners if each.size]
        harms = [abs(each.exposure - each.clean) for each in winners]
        fullest = fullest or harms
        shares = [harm / full for harm, full in zip(harms, fullest, strict=True) if full >= 0.02]
        figures = (
            f"{sum(shares) / len(shares):.0%}",
            f"{min(shares):.0%}",
            f"{time.process_time() - start:.0f}",
        )
        rows.append((most, *figures, min(each.targets_tried for each in winners if each.accounts == 10)))
    print_table(["Effort", "Mean share of the first", "Least", "CPU seconds", "Fewest targets tried"], rows)


if __name__ == "__main__":
    folder, which, *rest = sys.argv[1:]
    {each.__name__: each for each in (gowalla, beauty, listed, effort)}[which](
        Path(folder), int(rest[0]) if rest else UNSEEN_SEED, *rest[1:]
    )
