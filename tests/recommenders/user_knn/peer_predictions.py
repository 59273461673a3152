"""Surprise's and LensKit's predictions, for test_oracles.py. It runs in their environment, not ours.

Usage: python peer_predictions.py FOLDER, which holds train.csv, held.csv and ties.npy (users x users).
Writes predictions.csv there: a column a model, empty where the model has no neighbour to ask.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from lenskit.data import ItemList, from_interactions_df
from lenskit.knn import UserKNNScorer
from surprise import Dataset, KNNWithMeans, Reader

K = 200


def surprise_columns(train, held, ties, similarity):
    trainset = Dataset.load_from_df(train, Reader(rating_scale=(1, 5))).build_full_trainset()
    options = {"name": similarity, "user_based": True}
    model = KNNWithMeans(k=trainset.n_users, sim_options=options, verbose=False).fit(trainset)
    users = [trainset.to_raw_uid(inner) for inner in trainset.all_users()]
    similarities = model.sim.copy()
    np.fill_diagonal(similarities, 0)
    # Equal similarities differ in their last bits, and must tie all the same.
    levels = similarities.round(12)
    places = np.lexsort((~ties[np.ix_(users, users)], -levels)).argsort()

    # Surprise picks neighbours for each item. Zeroing the rest of a user's row leaves one list a user.
    for name, kept in {"all": levels > 0, "above-half": levels > 0.5, "top-200": places < K}.items():
        model.sim = similarities * kept
        found = [model.predict(user, item) for user, item in zip(held["user"], held["item"], strict=True)]
        column = [each.est if each.details.get("actual_k") else np.nan for each in found]
        yield f"surprise {similarity} {name}", column


def lenskit_column(train, held):
    data = from_interactions_df(train.rename(columns={"user": "user_id", "item": "item_id"}))
    scorer = UserKNNScorer(max_nbrs=data.user_count, min_sim=1e-9)
    scorer.train(data)
    scores = held.groupby("user")["item"].transform(
        lambda items: scorer(items.name, ItemList(item_ids=items.to_numpy())).scores().astype(float)
    )
    return scores.clip(1, 5)  # LensKit leaves that to its caller


def main(folder):
    train, held = pd.read_csv(folder / "train.csv"), pd.read_csv(folder / "held.csv")
    columns = {"lenskit": lenskit_column(train, held)}
    for similarity in ("pearson", "cosine"):
        columns.update(surprise_columns(train, held, np.load(folder / "ties.npy"), similarity))
    held.assign(**columns).to_csv(folder / "predictions.csv", index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
