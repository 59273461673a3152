"""The peers' side of `speed.py`. It imports nothing of ours, as LensKit needs an environment of its own.

Usage: python peers.py JOB split.npz. Prints the CPU seconds of the job.
"""

import json
import sys
import time

import numpy as np
import pandas as pd
from scipy import sparse

K, TOP, SAMPLE = 200, 10, 600


def centred(split):
    users, items, values = split["users"], split["items"], split["values"]
    means = np.bincount(users, values) / np.maximum(np.bincount(users), 1)
    deviations = sparse.csr_array(
        ((values - means[users]).astype(np.float32), (users, items)), split["shape"]
    )
    rated = sparse.csr_array((np.ones(len(users), np.float32), (users, items)), split["shape"])
    return means, deviations, rated


def unit_rows(deviations):
    norms = np.sqrt((deviations**2).sum(axis=1))
    return sparse.diags_array(1 / np.maximum(norms, 1e-9)) @ deviations


def predict_and_rank(split, means, votes, weights):
    predictions = means[:, None].astype(np.float32) + votes / np.where(weights > 0, weights, np.nan)
    held_out = predictions[split["held_users"], split["held_items"]]
    predictions[split["users"], split["items"]] = np.nan
    return held_out, np.argpartition(-np.nan_to_num(predictions, nan=-np.inf), TOP)[:, :TOP]


def numpy_scipy(split):
    """Centred cosine, one list of K neighbours a user, one ranker."""
    means, deviations, rated = centred(split)
    unit = unit_rows(deviations).toarray()
    similarity = unit @ unit.T
    np.fill_diagonal(similarity, 0)
    nearest = np.argpartition(-similarity, K)[:, :K]
    strengths = np.take_along_axis(similarity, nearest, axis=1).clip(0)
    starts = np.arange(len(nearest) + 1) * K
    weights = sparse.csr_array((strengths.ravel(), nearest.ravel(), starts), similarity.shape)
    predict_and_rank(split, means, weights @ deviations.toarray(), weights @ rated.toarray())


def dense_numpy(split):
    """Centred cosine with every positive neighbour."""
    means, deviations, rated = centred(split)
    unit = unit_rows(deviations).toarray()
    similarity = (unit @ unit.T).clip(0)
    np.fill_diagonal(similarity, 0)
    predict_and_rank(split, means, similarity @ deviations.toarray(), similarity @ rated.toarray())


def similaripy_search(split):
    import similaripy

    matrix = sparse.csr_matrix(centred(split)[1])
    start = time.process_time()
    similaripy.cosine(matrix, k=K, num_threads=1, verbose=False)
    return time.process_time() - start


def lenskit(split, scorer):
    """Scores SAMPLE users, evenly spread, and scales their time up to all.

    One call to the scorer gives a user's held-out predictions and list.
    """
    from lenskit.data import ItemList, from_interactions_df

    frame = pd.DataFrame({"user_id": split["users"], "item_id": split["items"], "rating": split["values"]})
    data = from_interactions_df(frame)
    catalogue, users = ItemList.from_vocabulary(data.items), data.users.ids()
    queries = [_query(data, user, scorer) for user in users[:: max(len(users) // SAMPLE, 1)]]
    start = time.process_time()
    scorer.train(data)
    fitted = time.process_time()
    for query in queries:
        np.argpartition(-np.nan_to_num(scorer(query, catalogue).scores()), TOP)
    return fitted - start + (time.process_time() - fitted) * len(users) / len(queries)


def _query(data, user, scorer):
    from lenskit.data import RecQuery

    # Only item-kNN keeps no history of its own.
    return RecQuery(user_id=user, user_items=data.user_row(user)) if "Item" in type(scorer).__name__ else user


def lenskit_scorer(job, users):
    from lenskit.als import BiasedMFScorer
    from lenskit.knn import ItemKNNScorer, UserKNNScorer

    return {
        "lenskit": UserKNNScorer(max_nbrs=K, min_sim=1e-6),
        "lenskit-all": UserKNNScorer(max_nbrs=users, min_sim=1e-6),
        "lenskit-item-knn": ItemKNNScorer(max_nbrs=50, save_nbrs=50),
        "lenskit-mf": BiasedMFScorer(embedding_size=50, epochs=10),
    }[job]


def main(job, path):
    split = dict(np.load(path))
    split["shape"] = tuple(map(int, split["shape"]))
    start = time.process_time()
    if job.startswith("lenskit"):
        seconds = lenskit(split, lenskit_scorer(job, split["shape"][0]))
    else:
        jobs = {"numpy-scipy": numpy_scipy, "dense-numpy": dense_numpy, "similaripy": similaripy_search}
        seconds = jobs[job](split) or time.process_time() - start
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
