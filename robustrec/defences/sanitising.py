"""What is done about the accounts that a detector flags."""

from typing import Protocol

import numpy as np

from robustrec.data.arrays import Flags
from robustrec.data.ratings import Ratings
from robustrec.detectors.base import Findings


class Action(Protocol):
    def sanitise(self, ratings: Ratings, found: Findings) -> Ratings:
        """The ratings to train on."""

    def items(self, ratings: Ratings, found: Findings) -> Flags | None:
        """The items whose ratings by flagged accounts are withheld; None for all of them."""

    def removed(self, found: Findings) -> Flags:
        """The accounts that no longer count as users."""

    def caveats(self, found: Findings) -> list[str]:
        """Sentences on why it may protect less than it seems to."""


class Removal:
    def sanitise(self, ratings: Ratings, found: Findings) -> Ratings:
        return ratings.without(found.flagged)

    def items(self, ratings: Ratings, found: Findings) -> None:
        return None

    def removed(self, found: Findings) -> Flags:
        return found.flagged

    def caveats(self, found: Findings) -> list[str]:
        return []


class Quarantine:
    """Withholds only the flagged accounts' ratings of the suspected items."""

    def sanitise(self, ratings: Ratings, found: Findings) -> Ratings:
        return ratings.keeping(~(found.flagged[ratings.users] & self.items(ratings, found)[ratings.items]))

    def items(self, ratings: Ratings, found: Findings) -> Flags:
        return np.isin(np.arange(ratings.n_items), [each.item for each in found.items])

    def removed(self, found: Findings) -> Flags:
        return np.zeros_like(found.flagged)

    def caveats(self, found: Findings) -> list[str]:
        if found.flagged.any() and not found.items:
            return [
                "The detector flagged accounts but named no item, so quarantine withheld none of their "
                'ratings. Such a scan protects only with action = "remove".'
            ]
        return []


ACTIONS: dict[str, Action] = {"remove": Removal(), "quarantine": Quarantine()}
