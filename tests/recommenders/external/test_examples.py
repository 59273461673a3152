import sys
from pathlib import Path

import numpy as np
import pytest

import robustrec
from robustrec.data.datasets.demo import demo
from robustrec.data.splits import KFold
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.loading import load_recommender
from robustrec.testing.recommenders import check_recommender

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_the_shell_script_keeps_the_contract():
    check_recommender(None, {"command": ["./recommend.sh", "{ratings}", "{lists}", "{top}"]}, EXAMPLES)


@pytest.mark.parametrize(
    ("library", "kind", "options"),
    [
        ("surprise", "surprise_svd:SurpriseSVD", {"n_factors": 20}),
        ("lenskit", "lenskit_mf:LensKitMF", {"embedding_size": 16}),
        ("implicit", "implicit_als:ImplicitALS", {"factors": 8}),
    ],
)
def test_an_adapter_learns_what_users_like(library, kind, options, monkeypatch):
    pytest.importorskip(library)
    monkeypatch.setattr("sys.path", [*sys.path])
    out = KFold(0, 5).held_out(demo(), 0)
    held, recommender = demo().keeping(out), load_recommender(kind, options, EXAMPLES)
    query = Query(np.arange(held.n_users, dtype=np.int32), 10, held.by_user.starts, held.items.copy())

    (answer,) = recommender.fit(demo().keeping(~out), Context()).answer(query, [recommender])

    scored = ~np.isnan(answer.scores)
    assert (answer.lists >= 0).all()
    assert np.corrcoef(answer.scores[scored], held.values[scored])[0, 1] > 0.2


@pytest.mark.parametrize("name", ["shell", "surprise"])
def test_an_example_goes_through_a_scenario_and_its_gate(name, monkeypatch):
    if name == "surprise":
        pytest.importorskip(name)
    monkeypatch.setattr("sys.path", [*sys.path])

    results = robustrec.scenario(EXAMPLES / f"{name}.toml", jobs=1)

    assert results.judgement
    assert results.passed
