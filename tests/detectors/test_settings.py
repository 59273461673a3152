"""The tables of tuned numbers."""

import numpy as np
import pytest

from robustrec.core.errors import InputError
from robustrec.data.datasets.demo import demo
from robustrec.detectors.detector import load_detector
from robustrec.experiment.config.parts import describe
from tests.detectors.attacked import poisoned


def test_an_override_in_a_file_changes_what_is_flagged(tmp_path):
    ratings, fake, _ = poisoned(demo(), "average", 30)
    (tmp_path / "mine.toml").write_text('engine = "campaign"\n[groups]\nmin_accounts = 40')
    assert load_detector("campaign").run(ratings, 0).flagged[fake].all()
    assert not load_detector("mine.toml", base=tmp_path).run(ratings, 0).flagged.any()


@pytest.mark.parametrize("table", [{"overlap": {"neighbours": 3}}, {"overlap": {"variance_floor": 5}}])
def test_an_override_reaches_the_kernels(table):
    usual, changed = (load_detector("campaign", keys).run(demo(), 0) for keys in ({}, {"features": table}))
    assert not np.array_equal(usual.scores, changed.scores)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": {"significance": {"unanimity": 1.5}}}, r"groups\.significance\.unanimity cannot be 1\.5"),
        ({"groups": {"search": {"max_failure": 3}}}, "unknown key.*max_failures"),
        ({"features": {"level_edges": [0.5, 0.2, 0.7, 0.9]}}, "must ascend"),
        ({"learning": {"folds": 1}}, r"learning\.folds cannot be 1"),
    ],
)
def test_a_bad_override_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        load_detector("ensemble", options)


def test_results_record_only_what_differs_from_the_defaults():
    def recorded(**options):
        return describe(
            "detector", None, "campaign", load_detector("campaign", options).engine, own=False
        ).settings

    assert recorded() == {"false_alarms": 0.002}
    assert recorded(groups={"min_accounts": 5, "bursts": {"days": 7}})["groups"] == {"bursts": {"days": 7}}
