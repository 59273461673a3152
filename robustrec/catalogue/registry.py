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
}

ATTACK_ENGINES = {
    "profile": "robustrec.attacks.profile:ProfileEngine",
    "template": "robustrec.attacks.template:TemplateEngine",
}

DETECTOR_ENGINES: dict[str, str] = {}
