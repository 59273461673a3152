"""User-kNN against Surprise and LensKit, on every held-out pair of a fold of ML-100K.

LensKit needs pandas 2, so both run under the interpreter that ROBUSTREC_PEER_PYTHON names: one with
benchmarks/peers.txt installed.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import robustrec
from robustrec.data.hashing import combine
from robustrec.data.splits import KFold
from tests.support import movielens

PEER_PYTHON = os.environ.get("ROBUSTREC_PEER_PYTHON")
SEED = 0

pytestmark = pytest.mark.skipif(not PEER_PYTHON, reason="needs ROBUSTREC_PEER_PYTHON")


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    """The training ratings, and the held-out pairs with the peers' predictions."""
    ratings, folder = movielens("ml-100k/u.data"), tmp_path_factory.mktemp("peers")
    frame, held = ratings.to_frame(), KFold(SEED, 5).held_out(ratings, 0)
    frame[~held].to_csv(folder / "train.csv", index=False)
    frame.loc[held, ["user", "item"]].to_csv(folder / "held.csv", index=False)

    # The peers have no rule for ties at the K-th place, so they are lent ours.
    hash_keys, numbers = (
        ratings.user_ids.hash_keys(SEED, "neighbour ties"),
        ratings.user_ids.names.astype(int),
    )
    ties = np.zeros((numbers.max() + 1,) * 2, np.uint64)
    ties[np.ix_(numbers, numbers)] = combine(hash_keys[:, None], hash_keys[None, :])
    np.save(folder / "ties.npy", ties)

    subprocess.run([PEER_PYTHON, Path(__file__).with_name("peer_predictions.py"), folder], check=True)
    return frame[~held], pd.read_csv(folder / "predictions.csv", dtype={"user": str, "item": str})


@pytest.mark.parametrize(
    ("peer", "settings"),
    [
        ("surprise pearson all", {"similarity": "pearson-classic", "threshold": 0}),
        ("surprise pearson above-half", {"similarity": "pearson-classic", "threshold": 0.5}),
        ("surprise pearson top-200", {"similarity": "pearson-classic", "neighbours": 200}),
        ("surprise cosine all", {"similarity": "cosine", "threshold": 0}),
        ("surprise cosine above-half", {"similarity": "cosine", "threshold": 0.5}),
        ("surprise cosine top-200", {"similarity": "cosine", "neighbours": 200}),
        ("lenskit", {"similarity": "centred-cosine", "threshold": 0}),
    ],
)
def test_every_held_out_prediction_matches(split, peer, settings):
    train, theirs = split
    pairs = theirs[["user", "item"]]
    ours = robustrec.recommend(train, "plain", candidates=pairs, top=0, seed=SEED, jobs=1, **settings)
    both = theirs.merge(ours, on=["user", "item"], validate="one_to_one")

    assert len(both) == len(theirs)
    assert both[peer].count() > 15_000
    # Where one side has no prediction, the other must have none either.
    np.testing.assert_allclose(both["prediction"], both[peer], rtol=0, atol=1e-4, equal_nan=True)
