"""What a user's own detector is given, and what it is held to."""

import numpy as np
import pytest
import torch

from robustrec import check_detector
from robustrec.core.errors import InputError, PluginError
from robustrec.data.datasets.demo import demo
from robustrec.detectors.base import Findings, SuspectedItem
from robustrec.detectors.detector import DetectorKeys, LoadedDetector, load_detector
from tests.support import ratings_of


class Longest:
    """Flags the longest account and suspects the last item; `changes` spoil its findings."""

    def __init__(self, **changes):
        self.changes = changes

    def scan(self, ratings, rng):
        Longest.seen, lengths = ratings, ratings.user_counts
        found = {
            "scores": lengths,
            "flagged": lengths == lengths.max(),
            "reasons": {lengths.argmax(): "long"},
            "items": (SuspectedItem(ratings.n_items - 1, "push", 1.0, 1),),
        }
        return Findings(**found | self.changes)


def test_a_detector_sees_no_ids_and_its_findings_are_mapped_back(in_this_process):
    whole = ratings_of({"ann": {"a": 1}, "bob": {"b": 2, "c": 3, "d": 4}, "eve": {"b": 5}})
    engine = Longest()
    found = LoadedDetector(DetectorKeys(), engine, own=True).run(
        whole.without(np.array([True, False, False])), seed=0
    )
    assert list(engine.seen.user_ids.names) == ["0", "1"] and engine.seen.n_items == 3
    assert found.flagged.tolist() == [False, True, False] and found.reasons == {1: "long"}
    assert whole.item_ids.names[found.items[0].item] == "d"


def test_the_order_of_accounts_tells_nothing(in_this_process):
    engine = Longest()
    LoadedDetector(DetectorKeys(), engine, own=True).run(demo(), seed=0)
    assert engine.seen.item_info is None
    assert abs(np.corrcoef(engine.seen.user_counts, demo().user_counts)[0, 1]) < 0.2


def test_identical_accounts_share_their_findings():
    twins = ratings_of({"a": {"x": 5}, "b": {"x": 5}})
    found = LoadedDetector(DetectorKeys(), Longest(flagged=np.array([True, False])), own=True).run(
        twins, seed=0
    )
    assert found.flagged.all()


@pytest.mark.parametrize(
    "changes",
    [
        {"scores": np.array([1, np.nan])},
        {"scores": np.zeros(3)},
        {"flagged": np.array([0.5, 0])},
        {"items": (SuspectedItem(7, "push", 1.0, 1),)},
    ],
)
def test_bad_findings_are_refused(changes):
    with pytest.raises(PluginError):
        LoadedDetector(DetectorKeys(), Longest(**changes), own=True).run(
            ratings_of({"a": {"x": 5}, "b": {"x": 1}}), seed=0
        )


@pytest.mark.parametrize(
    "detector", [LoadedDetector(DetectorKeys(), Longest(), own=True), load_detector("pca")]
)
def test_labels_are_never_silently_ignored(detector):
    with pytest.raises(InputError, match="cannot learn from labels"):
        detector.run(demo(), 0, np.zeros(demo().n_users, np.int8))


def test_a_users_file_sets_options(tmp_path):
    (tmp_path / "mine.toml").write_text('engine = "campaign"\nfalse_alarms = "0.5%"')
    assert load_detector("mine.toml", base=tmp_path).engine.false_alarms == 0.005


@pytest.mark.parametrize("share", [0, "60%", "some", "nan", True])
def test_a_bad_limit_is_explained(share):
    with pytest.raises(InputError, match=r"false_alarms.*share"):
        load_detector("ensemble", {"false_alarms": share})


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_an_absent_gpu_is_explained():
    with pytest.raises(InputError, match="no CUDA device"):
        load_detector("cnn-lstm", {"device": "cuda"})


class ReadsTheScale:
    def scan(self, ratings, rng):
        top = np.bincount(ratings.users, ratings.values == ratings.scale.high)
        return Findings(top, top > 100)


class FailsOnEvents:
    def scan(self, ratings, rng):
        scores = np.full(ratings.n_users, np.nan if "events" in ratings.provides else 0)
        return Findings(scores, scores > 0)


def test_the_check_tries_events_unless_ratings_are_required(in_this_process):
    with pytest.raises(PluginError, match="On events"):
        check_detector(FailsOnEvents)
    check_detector(FailsOnEvents, {"requires": ["ratings"]})


def test_the_check_passes_a_class_that_reads_the_scale_unless_it_asks_for_events():
    check_detector(ReadsTheScale)
    with pytest.raises(PluginError, match="On events"):
        check_detector(ReadsTheScale, {"requires": ["events"]})
