"""The figures of Margaris et al., the scales of both papers' datasets, and the rules that judge claims."""

import numpy as np
import pytest

import robustrec
from benchmarks.reproduction.verdicts import (
    FAILS,
    HOLDS,
    MARGARIS,
    RANKERS,
    TOO_CLOSE,
    UNTESTABLE,
    every,
    trainer,
)
from robustrec.data.datasets.demo import demo
from tests.support import real_file


# 0 is what `evaluate` takes by default, and 7 what `margaris-quality` does.
@pytest.mark.parametrize("seed", [0, 7])
def test_the_nine_movielens_figures(seed):
    results = robustrec.evaluate(real_file("ml-1m/ratings.dat.gz"), RANKERS, top=3, seed=seed, jobs=1)
    ours = results.to_frame().set_index(["metric", "recommender"])["value"]

    for metric, tolerance in {"precision": 0.01, "rating": 0.03, "ndcg": 0.003}.items():
        found = [ours[f"{metric}@3", ranker] for ranker in RANKERS]
        assert found == pytest.approx(MARGARIS["single"]["ml-1m"][metric], abs=tolerance), metric


def test_the_same_opinions_on_another_scale_give_the_same_figures():
    stars = demo().to_frame()
    # 3 stars becomes a real zero, as in Jester.
    stretched = stars.assign(rating=5 * (stars["rating"] - 3))
    ours, theirs = (
        robustrec.evaluate(frame, [*RANKERS, "pruned"], trials=1, top=3, jobs=1)
        .to_frame()
        .pivot_table("value", "recommender", "metric")
        for frame in (stars, stretched)
    )
    for metric in ("precision@3", "coverage", "users-served", "like-recall", "list-recall@3"):
        np.testing.assert_allclose(theirs[metric], ours[metric], atol=1e-3, err_msg=metric)
    np.testing.assert_allclose(theirs["rmse"], 5 * ours["rmse"], rtol=1e-5)


def test_one_miss_fails_a_claim_and_no_cases_prove_nothing():
    assert every([True, True]) == HOLDS
    assert every([True, False]) == FAILS
    assert every([]) == every([True], testable=False) == UNTESTABLE


def test_a_contest_is_lost_only_by_a_clear_loss():
    assert trainer(won=[True, True], clearly_lost=[False, False]) == HOLDS
    assert trainer(won=[True, False], clearly_lost=[False, False]) == TOO_CLOSE
    assert trainer(won=[True, False], clearly_lost=[False, True]) == FAILS
    assert trainer(won=[], clearly_lost=[]) != HOLDS


def test_a_small_push_captures_weighted_on_ml_100k_until_it_is_sanitised():
    keys = {
        "seed": 7,
        "top": 10,
        "attack": {"kind": "average", "size": "5%", "targets": [1376]},
        "recommender": {"kind": "weighted"},
        "detector": {"kind": "cnn-lstm"},
    }
    rows = robustrec.scenario(keys, data=real_file("ml-100k/u.data"), jobs=1).rows
    exposure = {row.stage: row.value for row in rows if row.metric == "exposure@10"}
    assert exposure["attacked"] == pytest.approx(0.9, abs=0.05)
    assert max(exposure["clean"], exposure["sanitised"]) < 0.02
