"""How strong the search `auto` is, and whether training noise passes for harm.

Usage: python benchmarks/auto.py DATA_FOLDER known|rivals|noise|cap|places [DATASET]
"""

import sys
from pathlib import Path

import numpy as np
from timing import print_table

import robustrec
from robustrec import load
from robustrec.core.declarations import names
from robustrec.reporting.assessment.verdicts import Assessment

FILES = {
    "ML-100K": "ml-100k/u.data",
    "ml-latest-small": "ml-latest-small/ratings.csv",
    "Amazon music": "amazon-music/ratings.csv",
}
_UNSEEN_SEED = 31  # the search was tuned with other seeds
INVENTED = ("invented_attacks:Landmarks", "invented_attacks:RivalSinkers", "invented_attacks:Decoys")


def run(data, attacks, models, **keys):
    defaults = {"seed": 7, "trials": 1, "top": 10, "detector": {"kind": "ensemble"}}
    scenario = defaults | {"attack": attacks, "recommender": [{"kind": each} for each in models]} | keys
    results = robustrec.scenario(scenario, data=data, jobs=1)
    assert not results.failures, results.failures[0]
    return results


def harms(results, model):
    """For each attack on this model, the most harm that is left behind the detector."""
    return [
        (each, (each.sanitised["ensemble"] - each.clean) * (1 if each.goal == "push" else -1))
        for each in results.worst
        if each.stage == "sanitised" and each.recommender == model
    ]


def known(folder):
    """Attacks that got past release 0.2.0, against `auto` at the sizes of `standard`."""
    data = load(folder / FILES["ML-100K"])
    counts, means, ids = data.ratings.item_counts, data.ratings.item_means, data.ratings.item_ids.names

    def some(fitting):
        return [[item] for item in np.random.default_rng(0).permutation(ids[fitting])[:4]]

    poor = some((counts >= 3) & (counts <= 27) & (means < 3))
    obscure = some((counts >= 3) & (counts <= 6) & (abs(means - 4) <= 0.25))
    liked = some((counts >= 33) & (counts <= 67) & (means >= 4))
    lists = robustrec.recommend(data, "mf")["item"].value_counts()
    favourites = [[item] for item in lists.index[:4]]
    table = {
        "Blend, four targets": ({"kind": "blend", "size": 50}, [[item for (item,) in poor]]),
        "Blend, one target": ({"kind": "blend", "size": 47}, poor),
        "Blend, 60% rate it": ({"kind": "blend", "size": 47, "target_share": 0.6}, poor),
        "Blend, obscure target": ({"kind": "blend", "size": 10}, obscure),
        "Clones, one in four gives 4": ({"kind": "clone", "size": 47, "target_ratings": [5, 5, 5, 4]}, liked),
        "Mixture": ({"kind": "mixture", "size": 47}, poor),
        "Average": ({"kind": "average", "size": 4}, [["1623", "850", "1643", "1512"]]),
        "Nuke with a 3": (
            {"kind": "average-over-popular", "goal": "nuke", "size": 20, "target_ratings": [3]},
            favourites,
        ),
    }
    entries = [
        keys | {"name": f"{name} #{number}", "targets": targets}
        for name, (keys, sets) in table.items()
        for number, targets in enumerate(sets)
    ]
    models = ["weighted", "mf"]
    listed = run(data, entries, models, trials=3)
    searched = run(data, {"kind": "auto", "goal": ["push", "nuke"], "size": [4, 10, 50, "10%"]}, models)

    def row(name, keys, model):
        theirs = max(harm for each, harm in harms(listed, model) if each.attack.startswith(f"{name} #"))
        ours = {e.accounts: harm for e, harm in harms(searched, model) if e.goal == keys.get("goal", "push")}
        size = min(size for size in ours if size >= keys["size"])
        return name, model, keys["size"], f"{theirs:.2f}", size, f"{ours[size]:.2f}"

    rows = (row(name, keys, model) for name, (keys, _) in table.items() for model in models)
    print_table(["Attack", "Recommender", "Accounts", "Worst harm", "`auto`: accounts", "harm"], rows)


def rivals(folder, *datasets):
    """Pushes by every other attack, on the default targets and on the very item that `auto` chose."""
    others = [name for name in names("attacks") if name not in ("auto", "replay", "reverse-bandwagon")]
    models, sizes = ["weighted", "plain", "mf", "hardened"], ["1%", "5%"]

    def rows(name):
        data = load(folder / FILES[name])
        searched = run(data, {"kind": "auto", "size": sizes}, models, seed=_UNSEEN_SEED)
        usual = run(data, {"kind": others, "size": sizes}, models, seed=_UNSEEN_SEED)
        for model in models:
            for winner, harm in harms(searched, model):
                same = {"size": winner.size, "targets": [winner.item]}
                quick = [each for each in others if not each.startswith("optimised") and each != "evasive"]
                aimed = [same | {"kind": [*quick, *INVENTED]}]
                aimed += [same | {"kind": ["optimised", "evasive"], "surrogate": model}]
                again = harms(run(data, aimed, [model], seed=_UNSEEN_SEED), model)
                groups = (
                    [pair for pair in harms(usual, model) if pair[0].size == winner.size],
                    [pair for pair in again if pair[0].attack not in INVENTED],
                    [pair for pair in again if pair[0].attack in INVENTED],
                )
                best = (max(group, key=lambda pair: pair[1]) for group in groups)
                spelt = [f"{most:.3f} {each.attack.rpartition(':')[2]}" for each, most in best]
                yield name, model, winner.accounts, f"{harm:.3f}", *spelt

    header = ["Data", "Recommender", "Accounts", "`auto`", "Best other", "On its item", "Invented"]
    print_table(header, (row for name in datasets or FILES for row in rows(name)))


def noise(_, seeds="20"):
    """A model that drops every fake, and whose luck changes with any change in its input."""
    data = load("demo")
    model = {"kind": "noisy_model:InProcess", "genuine": data.ratings.user_ids.names.tolist()}
    attacks = [{"kind": "auto", "goal": ["push", "nuke"], "size": [4, 10], "effort": 16}]
    attacks += [{"kind": ["average", "segment"], "goal": ["push", "nuke"], "size": 10}]

    def row(seed):
        results = run(data, attacks, [], recommender=model, detector=[], seed=seed, trials=3)
        view = Assessment(results)
        moved, most = (max(map(key, results.worst)) for key in (_change, lambda each: each.noise))
        return seed, f"{moved:.3f}", f"{most:.3f}", view.verdict(view.recommenders[0], None).label

    print_table(["Seed", "Largest change", "Noise", "Verdict"], map(row, range(int(seeds))))


def _change(target):
    return (target.attacked - target.clean) * (1 if target.goal == "push" else -1)


def cap(folder):
    """The price that `auto` finds without the cap, beside the price that the cap proves."""
    data = load(folder / "ml-1m/ratings.dat.gz")
    ratings, models = data.ratings, ["weighted", "mf", "item-knn"]
    counts, means = ratings.item_counts, ratings.item_means
    supporters = np.bincount(ratings.items, ratings.values >= ratings.scale.liked)
    kinds = {
        "3 to 6 ratings, mean near 4": (counts >= 3) & (counts <= 6) & (abs(means - 4) <= 0.25),
        "Poorly rated": (counts >= 3) & (counts <= np.median(counts)) & (means < 3),
        "Well liked": (counts >= 33) & (counts <= 67) & (means >= 4),
    }

    def rows():
        for kind, fitting in kinds.items():
            items = np.random.default_rng(0).permutation(np.flatnonzero(fitting))[
                : 3 if "near" in kind else 1
            ]
            targets = ratings.item_ids.names[items].tolist()
            for each in robustrec.budget(data, target=targets, model=models, effort=16, jobs=1).budgets:
                item = ratings.item_ids.find([each.target])[0]
                proven = int(np.ceil(0.1 * (ratings.n_users - counts[item]) - 3 - supporters[item]))
                times = f"{proven / each.accounts:.0f}" if each.accounts else ""
                yield kind, each.target, each.recommender, each.accounts, proven, times

    print_table(["Targets", "Item", "Recommender", "Found, no cap", "Proven, cap 1", "Times"], rows())
    quality = run(data, [], models, detector=[], try_cap=1, trials=5).rows
    recalls = ((row.recommender, f"{row.value:.4f}") for row in quality if row.metric == "list-recall@10")
    print_table(["Recommender", "list-recall@10"], recalls)


def places(folder):
    """Fakes that are offered a rival without rating it, and so use up its places under the cap."""
    data = load(folder / FILES["Amazon music"])
    shown = robustrec.recommend(data, "ease")["item"].value_counts()
    ratings = data.ratings
    limits = 3 + 2 * np.bincount(ratings.items, ratings.values >= ratings.scale.liked)
    wanted = shown[shown > 1.3 * limits[ratings.item_ids.find(shown.index)]]
    targets = wanted.index[(wanted > 80) & (wanted < 130)][:3]
    taking = {"kind": "segment", "goal": "nuke", "size": 50, "target_share": 0.01}
    attacks = [taking | {"name": item, "targets": [item]} for item in targets]
    attacks += [{"kind": "auto", "goal": "nuke", "size": 50, "targets": [targets[0]]}]
    caps = {"No cap": {}, "Cap 2": {"cap": 2}, "Cap 2, allowance 30": {"cap": 2, "allowance": 30}}
    caps["Cap 4"] = {"cap": 4}
    models = [{"kind": "ease", "name": name, **keys} for name, keys in caps.items()]
    results = run(data, attacks[:-1], [], recommender=models)
    searched = run(data, attacks[-1:], [], recommender=models[1], detector=[])
    rows = (
        (
            each.recommender,
            each.item,
            *(
                round(share * ratings.n_users)
                for share in (each.clean, each.attacked, each.sanitised["ensemble"])
            ),
        )
        for each in results.worst
        if each.detector
    )
    print_table(["Defence", "Item", "Users shown it", "Attacked", "With the detector too"], sorted(rows))
    print(*((each.keys, each.clean, each.exposure) for each in searched.winners if each.size))


if __name__ == "__main__":
    {each.__name__: each for each in (known, rivals, noise, cap, places)}[sys.argv[2]](
        Path(sys.argv[1]), *sys.argv[3:]
    )
