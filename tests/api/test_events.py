"""Every command on an event log."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import robustrec
from robustrec.data.datasets.demo_events import synthesise_events
from robustrec.metrics.registry import metric_named
from tests.reporting.runs import command

LOG = (
    synthesise_events(users=200, items=150, median_length=20, seed=5).events.to_frame().drop(columns="count")
)
KINDS = {"events": "view=1,cart=3,purchase=5"}
PUSH = {"kind": "bandwagon", "size": 20, "targets": 1, "fillers": 0}


def run(data=LOG, **keys):
    keys = {"trials": 1, "top": 10, "attack": PUSH, "recommender": {"kind": "covisit"}} | keys
    return robustrec.scenario(keys, data=data, jobs=1, **KINDS)


def value(results, metric, stage="clean"):
    return next(row.value for row in results.rows if (row.metric, row.stage) == (metric, stage))


def test_a_built_in_scenario_runs_what_fits_and_says_so(tmp_path):
    results = robustrec.scenario("quick", data=LOG, out=tmp_path, jobs=1, **KINDS)

    assert results.passed
    assert {part.name for part in results.parts if part.role == "recommender"} == {"covisit", "popularity"}
    assert not any(metric_named(row.metric).requires for row in results.rows)
    page = (tmp_path / "report.html").read_text()
    assert "The data holds events" in page
    assert f"{len(LOG):,} events by 200 users" in page
    assert "predicted rating" not in page
    assert robustrec.gate(tmp_path, baseline=tmp_path).passed


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"recommender": {"kind": "weighted"}}, "recommender 'weighted' needs ratings"),
        ({"attack": {"kind": "love-hate"}}, "attack 'love-hate' needs ratings"),
        ({"attack": {"kind": "random", "noise": 0.5}}, "attack 'random' needs ratings"),
    ],
)
def test_a_part_that_needs_ratings_is_refused(keys, message):
    with pytest.raises(robustrec.InputError, match=message):
        run(**keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"split": "time"}, "split 'time' needs the time"),
        ({"split": "leave-last"}, "split 'leave-last' needs the order"),
        ({"recommender": {"kind": "sasrec"}}, "'sasrec' needs the order"),
    ],
)
def test_a_part_that_needs_times_is_refused_without_them(keys, message):
    with pytest.raises(robustrec.InputError, match=message):
        run(LOG.drop(columns="timestamp"), **keys)


def test_a_gate_on_a_metric_of_ratings_fails():
    assert not run(gate={"metric": "rmse", "max": 9}).passed


def test_a_push_is_seen_and_the_cap_holds_it_to_its_bound():
    bare, capped = (run(recommender={"kind": "covisit", **cap}) for cap in ({}, {"cap": 0.5}))

    assert value(bare, "exposure@10", "attacked") > value(bare, "exposure@10") + 0.1
    assert (
        value(capped, "worst-exposure@10", "attacked")
        <= value(capped, "exposure-bound@10", "attacked")
        < value(bare, "exposure@10", "attacked")
    )


def test_a_test_file_gives_the_recall_of_the_lists_that_recommend_writes(tmp_path):
    pairs = LOG[["user", "item"]].drop_duplicates()
    test = pairs.groupby("user").tail(3)
    train = pairs.drop(test.index)
    test = test[test["item"].isin(train["item"]) & test["user"].isin(train["user"])]
    test.to_csv(tmp_path / "test.csv", index=False)

    results = robustrec.evaluate(train, "covisit", test=tmp_path / "test.csv", top=10, jobs=1)

    found = robustrec.recommend(train, "covisit").merge(test).groupby("user").size()
    expected = (found / test.groupby("user").size()).fillna(0).mean()
    assert value(results, "list-recall@10") == pytest.approx(expected)


def test_leave_last_gives_a_hit_rate_and_a_split_by_time_names_whom_it_leaves_out():
    assert 0 < value(run(split="leave-last"), "hr@10") < 1
    assert any("nothing in the training data" in note for note in run(split="time").notes)


def test_attack_writes_events_that_read_back_with_the_genuine_ones_unchanged(tmp_path):
    poisoned = robustrec.attack(LOG, "bandwagon", size=7, out=tmp_path, **KINDS)

    written = pd.read_csv(tmp_path / "events.csv", dtype={"user": str, "item": str})
    genuine = written[written["user"].isin(poisoned.labels.query("fake == 0")["user"])]
    assert not (tmp_path / "ratings.csv").exists()
    assert robustrec.inspect(tmp_path / "events.csv", **KINDS).users == 207
    assert robustrec.inspect(genuine, **KINDS).digest == robustrec.inspect(LOG, **KINDS).digest


def test_tune_protect_and_budget_run_on_events(tmp_path):
    tuning = robustrec.tune(LOG, "ials", folds=2, jobs=1, out=tmp_path, **KINDS)
    lists = robustrec.recommend(LOG, tuning.entry, top=40, **KINDS)
    capped = robustrec.protect(LOG, lists, cap=1, **KINDS)
    (price,) = robustrec.budget(
        LOG, model="covisit", kind="bandwagon", target="7", exposure=0.03, jobs=1, **KINDS
    ).budgets

    chosen = tuning.grid.query("part == 'choose' and metric == 'list-ndcg@3'").dropna()
    assert tuning.best["ridge"] == chosen.loc[chosen["value"].idxmax(), "ridge"]
    limits = LOG.groupby("item")["user"].nunique() + 3
    assert (capped.lists["item"].value_counts().reindex(limits.index, fill_value=0) <= limits).all()
    assert dict(price.curve)[price.accounts] >= 0.03 > price.clean


class KeepsWhatItGets:
    def __init__(self, file):
        self.file = file

    def fit(self, ratings, times):
        ratings.assign(times=times).to_csv(self.file, index=False)

    def score(self, user, items):
        return np.arange(len(items))


def test_a_users_recommender_gets_kinds_counts_and_times_in_order(tmp_path):
    robustrec.recommend(LOG, KeepsWhatItGets(tmp_path / "got.csv"), **KINDS)

    got = pd.read_csv(tmp_path / "got.csv")
    assert list(got) == ["user", "item", "weight", "event", "count", "timestamp", "times"]
    assert len(got) == len(LOG)
    assert got["weight"].tolist() == got["event"].map({"view": 1, "cart": 3, "purchase": 5}).tolist()
    assert got.groupby("user")["timestamp"].is_monotonic_increasing.all()


def test_on_ratings_it_gets_three_columns_and_their_times_beside_them(tmp_path):
    rated = robustrec.load("demo").ratings.to_frame().head(2_000)
    robustrec.recommend(rated, KeepsWhatItGets(tmp_path / "got.csv"))

    got = pd.read_csv(tmp_path / "got.csv", dtype={"user": str, "item": str})
    assert list(got) == ["user", "item", "rating", "times"]
    assert len(got.merge(rated.rename(columns={"timestamp": "times"}))) == len(rated)


def test_a_program_is_given_the_events(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = 'head -1 "$1" > header; echo user,item > "$2"; echo 1,$3 >> "$2"'
    unseen = min(set(LOG["item"]) - set(LOG.query("user == '1'")["item"]))

    lists = robustrec.recommend(
        LOG, {"command": ["sh", "-c", script, "-", "{events}", "{lists}", unseen]}, **KINDS
    )

    assert Path("header").read_text().strip() == "user,item,weight,event,count,timestamp"
    assert lists["item"].tolist() == [unseen]


def test_the_command_line_names_the_file_that_attack_wrote(tmp_path):
    code, printed = command("attack", "demo-events", "--kind", "random", "--out", tmp_path)

    assert (code, "events.csv" in printed) == (0, True)


def test_stored_results_of_events_meet_the_gates_for_events(tmp_path):
    gates = "[[{}gate]]\nmetric = 'exposure@10'\nmax = {}\n"
    (tmp_path / "gates.toml").write_text(gates.format("", 1) + gates.format("events.", 0.01))

    assert not robustrec.gate(run(), gates=tmp_path / "gates.toml").passed


@pytest.mark.parametrize(
    ("events", "message"), [({"trails": 1}, "'trials'"), ({"data": {}}, "cannot hold data")]
)
def test_the_table_for_events_is_checked_on_any_data(events, message):
    with pytest.raises(robustrec.InputError, match=message):
        robustrec.scenario({"recommender": {"kind": "bias"}, "events": events})


def test_a_test_file_counts_in_the_digest_and_its_doubts_are_shown(tmp_path):
    pairs = LOG[["user", "item"]].drop_duplicates()
    train, test = pairs.iloc[::2], pairs.iloc[1::2]
    test = test[test["item"].isin(train["item"]) & test["user"].isin(train["user"])]
    test.to_csv(tmp_path / "a.csv", index=False)
    test.assign(item=test["item"].where(test["user"] < "3", "new")).to_csv(tmp_path / "b.csv", index=False)

    first = robustrec.evaluate(train, "popularity", test=tmp_path / "a.csv", jobs=1)
    with pytest.warns(robustrec.ReadingWarning, match="test rows whose user or item"):
        second = robustrec.evaluate(train, "popularity", test=tmp_path / "b.csv", jobs=1)

    assert first.data.digest != second.data.digest
    with pytest.raises(robustrec.InputError, match="not both"):
        robustrec.evaluate(train, test=tmp_path / "a.csv", split="time")


def test_loaded_data_keeps_its_options_and_takes_no_others(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOG.to_csv("log.csv", index=False)
    loaded = robustrec.load("log.csv", events="purchase=1")

    results = robustrec.evaluate(loaded, {"kind": "covisit", "neighbours": 5}, trials=1, jobs=1)

    assert results.rerun.startswith("robustrec evaluate log.csv --model YOUR-MODEL.toml")
    assert "--events purchase=1" in results.rerun
    assert len(repr(loaded) + repr(loaded.ratings)) < 300
    with pytest.raises(robustrec.InputError, match="read already"):
        robustrec.evaluate(loaded, events="view=1")


class SuspectsTheFirstAccount:
    def scan(self, ratings, rng):
        flagged = np.arange(ratings.n_users) == 0
        return robustrec.Findings(
            flagged, flagged, items=(robustrec.SuspectedItem(ratings.items[0], "push", 1, 1),)
        )


def test_quarantine_keeps_every_other_row_and_column_of_the_file(tmp_path):
    LOG.assign(note="kept").to_csv(tmp_path / "log.csv", index=False)

    scan = robustrec.detect(
        tmp_path / "log.csv",
        SuspectsTheFirstAccount,
        action="quarantine",
        events="view=1",
        out=tmp_path / "out",
    )

    lines = (tmp_path / "log.csv").read_text().splitlines()
    withheld = f"{scan.accounts['user'][0]},{scan.items['item'][0]},view,"
    kept = (tmp_path / "out" / "sanitised.csv").read_text().splitlines()
    assert kept == [line for line in lines if not line.startswith(withheld)] != lines
