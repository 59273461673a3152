"""Which numbers of accounts a search for the price tries."""

from collections.abc import Iterable, Iterator
from math import ceil, log, log2, sqrt

_AIM = 1.03  # of the mark; a size that just reaches it leaves one step to take, and one that just fails two


def ladder(limit: int, step: float) -> Iterator[int]:
    """From one account to `limit`, each size being `step` times the last."""
    accounts = 1
    while accounts < limit:
        yield accounts
        accounts = ceil(accounts * step)
    yield limit


def size_between(tried: Iterable[int], fewest: int, resolution: float) -> int | None:
    """Half-way from the fewest accounts that reached the mark to the last that did not."""
    short = max((size for size in tried if size < fewest), default=0)
    return (short + fewest) // 2 if fewest - short > max(1, resolution * short) else None


def size_at_mark(short: int, fewest: int, shares: tuple[float, float], resolution: float) -> int | None:
    """Where harm should reach the mark, as a power of the accounts through the two sizes on either side.

    `shares` is their harm, as shares of the mark. No step is smaller than the resolution.
    """
    if size_between([short], fewest, resolution) is None:
        return None
    low, (below, above) = max(short, 1), shares
    if 0 < below < 1 <= above:
        guess = low * (fewest / low) ** (log(_AIM / below) / log(above / below))
    else:
        guess = max(fewest * (_AIM / max(above, 1)) ** 2, sqrt(low * fewest))
    guess = min(max(guess, short * (1 + resolution)), ceil(fewest / (1 + resolution)))
    return min(max(int(guess), short + 1), fewest - 1)


def size_in_widest(gaps: Iterable[tuple[int, int]], ratio: float) -> int | None:
    """The geometric middle of the widest gap between two sizes, if they are over `ratio` apart."""
    low, high = max(gaps, key=lambda gap: gap[1] / gap[0], default=(1, 1))
    return round(sqrt(low * high)) if high > ratio * low else None


def most_halvings(limit: int) -> int:
    return ceil(log2(limit))
