"""Name to "module:Class" for everything that is code, so that listing imports none of it."""

from typing import NamedTuple


class Listing(NamedTuple):
    reference: str
    summary: str


_RANKERS = "robustrec.recommenders.knn.rankers"

RECOMMENDERS = {
    "plain": Listing(f"{_RANKERS}:Plain", "User-kNN, ranked by predicted rating."),
    "confstrict": Listing(f"{_RANKERS}:ConfStrict", "User-kNN, ranked by rating band, then by confidence."),
    "weighted": Listing(f"{_RANKERS}:Weighted", "User-kNN, ranked by a blend of prediction and confidence."),
    "pruned": Listing(f"{_RANKERS}:Pruned", "User-kNN that leaves out predictions of low confidence."),
    "hardened": Listing(
        "robustrec.recommenders.knn.hardened:Hardened",
        "User-kNN under a tight exposure cap, which leaves fake accounts little to take.",
    ),
    "imputation-ds": Listing(
        "robustrec.recommenders.imputation.recommender:ImputationDS",
        "Imputes missing ratings, then fuses similar users by Dempster's rule.",
    ),
    "item-knn": Listing("robustrec.recommenders.item_knn:ItemKNN", "Item-kNN, ranked by predicted rating."),
    "mf": Listing("robustrec.recommenders.mf:MatrixFactorisation", "Biased matrix factorisation by ALS."),
    "ease": Listing("robustrec.recommenders.ease:Ease", "A linear item-item model of what users liked."),
    "bias": Listing("robustrec.recommenders.baselines:Bias", "Baseline: user and item biases."),
    "popularity": Listing("robustrec.recommenders.baselines:Popularity", "Baseline: the most rated items."),
}

ATTACK_ENGINES = {
    "auto": "robustrec.attacks.auto:AutoEngine",
    "profile": "robustrec.attacks.profile:ProfileEngine",
    "template": "robustrec.attacks.template:TemplateEngine",
    "blend": "robustrec.attacks.blend:BlendEngine",
    "mixture": "robustrec.attacks.mixture:MixtureEngine",
    "optimised": "robustrec.attacks.search.optimised:OptimisedEngine",
    "evasive": "robustrec.attacks.search.evasive:EvasiveEngine",
    "generative": "robustrec.attacks.generative:GenerativeEngine",
    "replay": "robustrec.attacks.replay:ReplayEngine",
}

DETECTOR_ENGINES = {
    "campaign": "robustrec.detectors.engines:Campaigns",
    "cnn-lstm": "robustrec.detectors.engines:CnnLstm",
    "ensemble": "robustrec.detectors.engines:Ensemble",
    "features": "robustrec.detectors.baselines:Features",
    "pca": "robustrec.detectors.baselines:Pca",
}
