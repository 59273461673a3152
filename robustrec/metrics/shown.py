"""The exposure of every item at once."""

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices, ratio
from robustrec.data.ratings import Ratings


def exposure_of_each(lists: Indices, rated: Ratings, among: Flags | None = None) -> Floats:
    """Of the users who have not rated an item, the share whose list holds it; NaN where there are none.

    `rated` has the training ratings of the users of `lists`, and `among` marks those who count.
    """
    if among is not None:
        lists, rated = lists[among], rated.without(~among)
    shown = np.bincount(lists.ravel() + 1, minlength=rated.n_items + 1)[1:]
    return ratio(shown, len(lists) - rated.item_counts)
