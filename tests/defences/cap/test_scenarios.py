"""The cap and quarantine, as a scenario runs them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import robustrec
from robustrec.core.errors import InputError
from robustrec.detectors.base import SuspectedItem
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.scenario import scenario_of
from robustrec.experiment.run.models import Models
from robustrec.recommenders.base import Context, Query
from tests.experiment.stand_ins import FRAME, WORLD, FlagsHaters, detector, small_scenario
from tests.reporting.runs import command, page_one

PUSH = {"kind": "segment", "size": 12, "targets": 1, "fillers": 30}


class NamesTargets(FlagsHaters):
    def scan(self, ratings, rng):
        found = super().scan(ratings, rng)
        praised = ratings.keeping((found.scores > 0.5)[ratings.users] & (ratings.values == 5))
        items = np.flatnonzero(praised.item_counts >= 12)
        return replace(found, items=tuple(SuspectedItem(int(item), "push", 1.0, 12) for item in items))


class LogsFits:
    def __init__(self, log):
        self.log = log

    def fit(self, ratings):
        with open(self.log, "a") as log:  # noqa: PTH123
            log.write("\n")
        self.means = ratings.groupby("item")["rating"].mean()

    def score(self, user, items):
        return self.means[items].to_numpy()


def run(**keys):
    options = {key: keys.pop(key) for key in ("model", "cap") if key in keys}
    keys = {"attack": PUSH, "detector": (), "recommender": {"kind": "weighted", "neighbours": 40}} | keys
    results = robustrec.scenario(small_scenario(**keys), data=FRAME, jobs=1, **options)
    assert not results.failures
    return results


def figures(results, name, stage):
    return {row.metric: row.value for row in results.rows if (row.recommender, row.stage) == (name, stage)}


def test_a_twin_stays_within_its_bound_and_changes_no_figure_of_the_original():
    alone, results = run(), run(try_cap=1)
    bare, capped = (figures(results, name, "attacked") for name in ("weighted", "weighted+cap"))
    assert bare == figures(alone, "weighted", "attacked") and "exposure-bound@10" not in bare
    assert 0 < capped["worst-exposure@10"] <= capped["exposure-bound@10"] < 0.2 < bare["worst-exposure@10"]
    assert capped["exposure-bound@10"] > figures(results, "weighted+cap", "clean")["exposure-bound@10"]
    assert [(each.recommender, each.cap, each.uncapped) for each in results.caps] == [
        ("weighted+cap", 1, "weighted")
    ]


def test_try_cap_survives_other_models_and_gives_way_to_a_cap():
    assert [each.recommender for each in run(try_cap=1, model="bias", attack=()).caps] == ["bias+cap"]
    results = run(try_cap=1, cap="0.1", attack=())
    (cap,) = results.caps
    assert (cap.recommender, cap.cap, cap.uncapped) == ("weighted", 0.1, None)
    assert cap.short_lists > 0 and f"fills them is {cap.filling_cap:g}" in " ".join(results.notes)
    assert run(cap=cap.filling_cap, attack=()).caps[0].short_lists == 0


def test_auto_is_chosen_once_and_gives_what_that_number_gives():
    results = run(cap="auto")
    (cap,) = results.caps
    assert cap.chosen and f"The cap is {cap.cap:g} for weighted" in " ".join(results.notes)
    assert results.rows == run(cap=cap.cap).rows


def test_a_plug_in_and_its_twin_share_a_process(tmp_path):
    entry = {"kind": f"{__name__}:LogsFits", "log": str(tmp_path / "log")}
    assert run(recommender=entry, try_cap=1, attack=(), trials=1).caps
    assert (tmp_path / "log").read_text() == "\n"


def test_a_model_file_may_set_the_cap(tmp_path):
    (tmp_path / "m.toml").write_text('kind = "bias"\ncap = 2\nallowance = 0')
    lists = robustrec.recommend(FRAME, str(tmp_path / "m.toml"), top=3)
    likes, counts = FRAME[FRAME["rating"] >= 4]["item"].value_counts(), lists["item"].value_counts()
    assert len(lists) == 3 * WORLD.n_users and (counts / likes).max() == 2


def test_a_budget_behind_the_cap_is_at_least_the_proven_one():
    target = WORLD.item_ids.names[np.flatnonzero(WORLD.item_counts == 3)[0]]
    options = {"target": target, "model": "weighted", "kind": "average", "exposure": 0.2, "jobs": 1}
    bare, capped = (robustrec.budget(FRAME, cap=cap, **options) for cap in (None, 1))
    assert bare.budgets[0].accounts < 0.2 * 117 - 3 - 3 <= (capped.budgets[0].accounts or np.inf)
    assert capped.caps[0].cap == 1


@pytest.mark.parametrize("keys", [{"cap": 0}, {"cap": True}, {"cap": "nan"}, {"allowance": 2}])
def test_a_bad_cap_is_refused(keys):
    with pytest.raises(InputError, match="cap"):
        run(recommender={"kind": "bias", **keys})


def test_quarantine_stops_a_push_and_keeps_the_innocent_as_users():
    entry = {"kind": NamesTargets, "innocents": 20}
    detectors = [entry | {"name": action, "action": action} for action in ("remove", "quarantine")]
    rows = [row for row in run(detector=detectors).rows if row.stage == "sanitised"]
    found = {(row.detector, row.metric): row.value for row in rows}
    assert found["quarantine", "worst-exposure@10"] < 0.05
    assert found["remove", "users-served"] < 0.9 < found["quarantine", "users-served"]


def test_quarantine_without_an_item_withholds_nothing_and_says_so():
    results = run(detector=detector("FlagsHaters", action="quarantine"))
    assert figures(results, "weighted", "sanitised") == figures(results, "weighted", "attacked")
    assert "named no item" in " ".join(results.notes)


def test_thinned_accounts_are_fitted_afresh_and_not_offered_what_was_withheld():
    plan = Plan.build(scenario_of(small_scenario(recommender={"kind": "plain", "neighbours": 10})), WORLD)
    models, query, ranker = (
        Models(plan, WORLD, 1),
        Query.lists(plan.scored, 10),
        plan.recommenders[0].recommender,
    )
    models.fit([0], WORLD).answer(query)
    thinned = WORLD.keeping((WORLD.users % 2 == 0) | (np.arange(len(WORLD)) % 3 > 0))
    fresh = ranker.fit(thinned, Context.for_data(WORLD, 3)).answer(query, [ranker])[0].lists
    lists = models.fit([0], thinned).answer(query)[0].lists
    assert not np.array_equal(lists, fresh)
    for user, (ours, theirs) in enumerate(zip(lists, fresh, strict=True)):
        rated = {-1, *WORLD.items[WORLD.users == user]}
        assert ours[ours >= 0].tolist() == [item for item in theirs if item not in rated]


def test_detect_quarantines_only_the_ratings_of_the_attacked_item(tmp_path):
    poisoned = robustrec.attack(FRAME, "segment", size=12, fillers=30, out=tmp_path / "in")
    options = "--detector", f"{__name__}:NamesTargets", "--action", "quarantine", "--out", tmp_path / "out"
    code, printed = command("detect", *map(str, (tmp_path / "in" / "ratings.csv", *options)))
    assert code == 0, printed
    before, after = (
        pd.read_csv(tmp_path / name, dtype=str) for name in ("in/ratings.csv", "out/sanitised.csv")
    )
    gone = before[~(before["user"] + " " + before["item"]).isin(after["user"] + " " + after["item"])]
    assert set(gone["user"]) == set(poisoned.labels.query("fake == 1")["user"])
    assert set(gone["item"]) == set(pd.read_csv(tmp_path / "out" / "items.csv", dtype=str)["item"])
    assert set(after["user"]) == set(before["user"])


def test_a_models_own_setting_is_not_taken_for_the_cap():
    class HasItsOwnCap(LogsFits):
        def __init__(self, cap=None): ...

    with pytest.raises(InputError, match="has a setting named cap"):
        run(recommender={"kind": HasItsOwnCap, "cap": 5})


def test_page_one_never_calls_a_capped_recommender_undefended():
    text = page_one(run(recommender={"kind": ["weighted", "bias"]}, cap=1))

    assert "under its exposure cap" in text.splitlines()[0]
    assert "with 2 of them under a cap" in text and "before any defence" not in text


@pytest.mark.parametrize(("cap", "passed"), [(1, True), (50, False)])
def test_a_gate_on_the_bound_judges_the_capped_recommenders(cap, passed):
    gate = {"metric": "exposure-bound@10", "stage": "attacked", "max": 0.5}
    assert run(try_cap=cap, gate=gate).passed == passed
