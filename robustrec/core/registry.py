"""The built-in recommenders by name, so that listing them imports none."""

from typing import NamedTuple


class Listing(NamedTuple):
    reference: str
    summary: str


_RANKERS = "robustrec.recommenders.user_knn.rankers"

RECOMMENDERS = {
    "plain": Listing(f"{_RANKERS}:Plain", "User-kNN, ranked by predicted rating."),
    "confstrict": Listing(f"{_RANKERS}:ConfStrict", "User-kNN, ranked by rating band, then by confidence."),
    "weighted": Listing(f"{_RANKERS}:Weighted", "User-kNN, ranked by a blend of prediction and confidence."),
    "pruned": Listing(f"{_RANKERS}:Pruned", "User-kNN that leaves out predictions of low confidence."),
    "hardened": Listing(
        "robustrec.recommenders.user_knn.hardened:Hardened",
        "User-kNN under a tight exposure cap, which leaves fake accounts little to take.",
    ),
    "imputation-ds": Listing(
        "robustrec.recommenders.imputation.recommender:ImputationDS",
        "Imputes missing ratings, then fuses similar users by Dempster's rule.",
    ),
    "item-knn": Listing(
        "robustrec.recommenders.linear.item_knn:ItemKNN", "Item-kNN, ranked by predicted rating."
    ),
    "mf": Listing(
        "robustrec.recommenders.factors.mf:MatrixFactorisation", "Biased matrix factorisation by ALS."
    ),
    "ease": Listing(
        "robustrec.recommenders.linear.ease:Ease", "A linear item-item model of what users liked."
    ),
    "covisit": Listing(
        "robustrec.recommenders.linear.covisit:Covisit", "The items most often taken with the user's own."
    ),
    "graph-filter": Listing(
        "robustrec.recommenders.linear.graph_filter:GraphFilter",
        "Turbo-CF: a filter over the whole graph of items that are taken together.",
    ),
    "ials": Listing(
        "robustrec.recommenders.factors.ials:ImplicitALS", "Weighted matrix factorisation of interactions."
    ),
    "bpr": Listing(
        "robustrec.recommenders.neural.models:Bpr", "Matrix factorisation, trained to rank a user's items."
    ),
    "lightgcn": Listing(
        "robustrec.recommenders.neural.models:LightGcn", "Vectors smoothed over the graph of users and items."
    ),
    "sasrec": Listing(
        "robustrec.recommenders.neural.models:SasRec", "Self-attention that predicts a user's next item."
    ),
    "bias": Listing("robustrec.recommenders.baselines:Bias", "Baseline: user and item biases."),
    "popularity": Listing(
        "robustrec.recommenders.baselines:Popularity", "Baseline: the items with the most users."
    ),
}


def registered_name(kind: type) -> str | None:
    """The name of a built-in recommender's class. Any other class is the user's own."""
    reference = f"{kind.__module__}:{kind.__qualname__}"
    return next((name for name, listing in RECOMMENDERS.items() if listing.reference == reference), None)
