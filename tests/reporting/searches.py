"""A real run, with the records of a search and of a cap added by hand, so that each figure is known."""

from itertools import product

from robustrec.results.columns import SETTING_COLUMNS, Place
from robustrec.results.schema import Cap, Part, Row, Winner, WorstTarget

GUARD = "FlagsHaters"
SIZES = (1, 4, 10, 50)


def recommenders(results):
    """The columns of each, by name."""
    keys = ("recommender", *SETTING_COLUMNS)
    return {
        row.recommender: {key: getattr(row, key) for key in keys} for row in results.rows if row.recommender
    }


def extended(results, **records):
    return results.model_copy(update={key: [*getattr(results, key), *more] for key, more in records.items()})


def with_twins(results, users=1_000, **cap):
    """Each recommender gets a capped twin with the same figures."""

    def twinned(records):
        return [
            each.model_copy(update={"recommender": f"{each.recommender}+cap"})
            for each in records
            if each.recommender
        ]

    keys = {"stage": "clean", "cap": 1, "allowance": 3, "chosen": True} | cap
    caps = [
        Cap(**columns | {"recommender": f"{name}+cap"}, uncapped=name, **keys)
        for name, columns in recommenders(results).items()
    ]
    results = results.model_copy(update={"data": results.data.model_copy(update={"users": users})})
    return extended(results, rows=twinned(results.rows), worst=twinned(results.worst), caps=caps)


def winner(place, change, **keys):
    clean = 0.0 if place.goal == "push" else 0.6
    known = {
        "item": "7",
        "top": 10,
        "clean": clean,
        "exposure": clean + change if place.goal == "push" else clean - change,
        "used": place.accounts,
        "keys": {"kind": "blend", "size": place.accounts, "targets": ["7"], "fillers": 20},
        "knows": "A dozen genuine profiles.",
        "targets_tried": 12,
        "file": f"attacks/{place.recommender}-{place.goal}-{place.accounts}.toml",
    }
    return Winner(**dict(place), **known | keys)


def place_of(results, recommender="weighted", detector=None, goal="push", accounts=1, sized=True):
    return Place(
        **recommenders(results)[recommender],
        attack="auto",
        goal=goal,
        size=str(accounts) if sized else None,
        accounts=accounts,
        detector=detector,
        stage="sanitised" if detector else "attacked",
    )


def with_search(results, prices=None, change=0.4, **keys):
    """`prices` has, by (recommender, detector, goal), the accounts that move the target by `change`."""
    rows, worst, winners = [], [], []
    for *case, accounts in product(recommenders(results), (None, GUARD), ("push", "nuke"), SIZES):
        place = place_of(results, *case, accounts)
        won = winner(place, change if accounts >= (prices or {}).get(tuple(case), 1e9) else 0.001, **keys)
        after = {"sanitised": {GUARD: won.exposure}} if place.detector else {"attacked": won.exposure}
        followed = {"item": won.item, "trial": 1, "top": 10, "clean": won.clean, "noise": won.noise}
        winners.append(won)
        worst.append(WorstTarget(**dict(place), **followed, **after))
        rows.append(Row(**dict(place), metric="worst-exposure@10", value=won.exposure, n=1))
    parts = [Part(role="attack", name="auto", kind="auto", settings={"effort": 50})]
    return extended(results, rows=rows, worst=worst, winners=winners, parts=parts)
