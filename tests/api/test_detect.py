"""`detect`: its files, its words and its exit codes."""

import numpy as np
import pandas as pd
import pytest

import robustrec
from robustrec.detectors.base import Findings
from tests.experiment.stand_ins import FRAME
from tests.reporting.runs import command

HATERS = "tests.experiment.stand_ins:FlagsHaters"


class Obeys:
    def scan(self, ratings, rng, labels=None):
        return Findings(labels.astype(float), labels == 1)


@pytest.fixture
def poisoned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = robustrec.attack(FRAME, "segment", size=12, fillers=30)
    made.ratings.assign(note="kept").to_csv("in.tsv", sep="\t", index=False)
    made.labels.to_csv("labels.csv", index=False)
    return set(made.labels.query("fake == 1")["user"])


def test_the_default_detector_finds_the_fakes_and_their_target(tmp_path):
    made = robustrec.attack("demo", "average")
    scan = robustrec.detect(made.ratings, jobs=1, out=tmp_path)
    fakes, flagged = set(made.labels.query("fake == 1")["user"]), scan.accounts.query("flagged == 1")
    assert len(fakes ^ set(flagged["user"])) <= 1
    assert flagged["reasons"].all()

    top = scan.items.iloc[0]
    rated = made.ratings[made.ratings["item"] == made.targets["item"][0]]
    means = rated["rating"].mean(), rated[~rated["user"].isin(flagged["user"])]["rating"].mean()
    assert (top["item"], top["goal"]) == (made.targets["item"][0], "push")
    assert (top["mean_with"], top["mean_without"]) == pytest.approx(means)
    assert "{:.2f} with the flagged accounts and {:.2f} without".format(*means) in (
        (tmp_path / "report.html").read_text()
    )
    assert list(pd.read_csv(tmp_path / "items.csv")) == ["item", "goal", "score", "accounts"]


def test_it_ranks_every_account_and_copies_the_other_lines(poisoned, tmp_path):
    before = (tmp_path / "in.tsv").read_text()
    code, printed = command("detect", "in.tsv", "--detector", HATERS, "--out", "out")
    assert (code, "12 of 132 accounts look fake" in printed) == (0, True)

    accounts = pd.read_csv("out/accounts.csv", dtype={"user": str})
    assert list(accounts) == ["user", "score", "flagged", "reasons"]
    assert (len(accounts), set(accounts["user"][:12])) == (132, poisoned)
    assert accounts["flagged"].tolist() == [1] * 12 + [0] * 120
    assert (np.diff(accounts["score"]) <= 0).all()
    kept = [line for line in before.splitlines(True) if line.split("\t")[0] not in poisoned]
    assert (tmp_path / "out" / "sanitised.tsv").read_text() == "".join(kept)
    assert (tmp_path / "in.tsv").read_text() == before


@pytest.mark.parametrize(("most", "code"), [(12, 0), (11, 1), (-1, 2)])
def test_more_than_max_flagged_is_a_failed_gate(poisoned, tmp_path, most, code):
    assert command("detect", "in.tsv", "--detector", HATERS, "--max-flagged", most, "--out", "out")[0] == code
    assert (tmp_path / "out" / "accounts.csv").exists() == (code < 2)


def test_labels_reach_the_detector(poisoned):
    scan = robustrec.detect("in.tsv", f"{__name__}:Obeys", labels="labels.csv")
    assert set(scan.accounts.query("flagged == 1")["user"]) == poisoned


def test_with_nothing_found_it_says_what_it_could_have_missed(tmp_path):
    (tmp_path / "mine.toml").write_text(f'engine = "{HATERS}"\nmisses = "Polite accounts."')
    code, printed = command("detect", "demo", "--detector", tmp_path / "mine.toml", "--out", tmp_path)
    assert code == 0
    for text in (printed, (tmp_path / "report.html").read_text()):
        assert all(part in text for part in ("No account looks fake", "does not prove", "Polite accounts."))


def test_a_scan_replaces_an_earlier_copy_but_never_its_own_input(poisoned, tmp_path):
    robustrec.detect("in.tsv", HATERS, out="out")
    code, printed = command("detect", "out/sanitised.tsv", "--detector", HATERS, "--out", "out")
    assert (code, "is an input" in printed) == (2, True)
    robustrec.detect(FRAME, HATERS, out="out")
    assert [path.name for path in (tmp_path / "out").glob("sanitised.*")] == ["sanitised.csv"]


def test_a_copy_that_is_in_the_way_is_refused_before_the_scan(poisoned, tmp_path):
    (tmp_path / "sanitised.tsv").write_text("mine")
    code, printed = command(
        "detect", "in.tsv", "--detector", "tests.experiment.stand_ins:Breaks", "--out", "."
    )
    assert (code, "is in the way" in printed) == (2, True)


def test_a_broken_detector_exits_with_3_and_writes_nothing(poisoned, tmp_path):
    code, printed = command(
        "detect", "in.tsv", "--detector", "tests.experiment.stand_ins:Breaks", "--out", "out"
    )
    assert (code, "ZeroDivisionError" in printed, "Traceback" in printed) == (3, True, False)
    assert not (tmp_path / "out").exists()


class NamesAnItem:
    def scan(self, ratings, rng):
        nobody = np.zeros(ratings.n_users, bool)
        return robustrec.Findings(nobody, nobody, items=(robustrec.SuspectedItem(0, "push", 1.0, 0),))


def test_an_item_that_stands_out_is_named_though_no_account_is_flagged():
    page = robustrec.detect("demo-events", NamesAnItem)._repr_html_()

    assert "No account is flagged, but an item stands out" in page
