"""How much each account has in common with others, beyond what the popularity of its items explains.

People pick related items, so some others share much of their profile. A program that draws items one by
one has no such overlap, however well it imitates popularity; a group that works from one list has too much.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from robustrec.data.arrays import Flags, Floats, Sparse, starts_of
from robustrec.detectors.features.stats import BINS, DatasetStats
from robustrec.kernels.compiling import helper, kernel
from robustrec.kernels.sums import COUNT, NOTHING, Sums, add_row, lane, take
from robustrec.kernels.threads import in_blocks
from robustrec.kernels.vectors import load, total

_AGREEMENT, _ENERGY = 0, 2


class OverlapFeatures(NamedTuple):
    nearest: Floats  # mean excess overlap with the nearest accounts, in standard deviations
    overall: Floats  # the same over all accounts, with weight on the near ones
    taste: Floats  # how far its ratings follow or oppose those of others, beyond chance
    lengths: Floats  # the ratings that were compared


def overlap_features(stats: DatasetStats, entries: Flags, threads: int) -> OverlapFeatures:
    """Compares the marked ratings of every account with those of a panel of accounts."""
    ratings, settings = stats.ratings, stats.settings.overlap
    items, counts = ratings.items[entries], stats.bin_sums(entries)
    work = np.square(np.bincount(items), dtype=np.float64).sum()
    # Accounts come in random order, so the first of them are a fair sample.
    size = max(
        int(ratings.n_users * settings.steps_per_rating * len(items) / max(work, 1)), settings.min_panel
    )
    in_panel = entries & (ratings.users < size)
    panel = ratings.keeping(in_panel).columns(stats.residuals[in_panel])
    lengths = counts.sum(axis=1).astype(np.int64)
    profiles = Sparse(starts_of(lengths), items, stats.residuals[entries])
    shares = (counts[:size] / stats.bin_widths.clip(1)).astype(np.float32)
    found = np.zeros((ratings.n_users, 3))

    def compare(start: int, stop: int) -> None:
        sums, nearest = Sums.room_for(len(shares)), np.empty(settings.neighbours)
        _compare(profiles, panel, counts, shares, settings.variance_floor, sums, nearest, start, stop, found)

    in_blocks(compare, ratings.n_users, threads)
    return OverlapFeatures(found[:, 0], found[:, 1], found[:, 2], lengths.astype(float))


@partial(kernel, fastmath={"reassoc"})  # so that the sums run as vectors
def _compare(
    profiles: Sparse,
    panel: Sparse,
    counts: Floats,
    shares: Floats,
    variance_floor: float,
    sums: Sums,
    nearest: Floats,
    start: int,
    stop: int,
    found: Floats,
) -> None:
    table, taken, others = sums
    means, variances = np.empty(len(shares), np.float32), np.empty(len(shares), np.float32)
    excesses = np.empty(len(shares))
    for account in range(start, stop):
        first, last = profiles.starts[account], profiles.starts[account + 1]
        for at in range(first, last):
            own = np.float64(profiles.values[at])
            linear, square = (own, 0.0, 0.0), (0.0, 0.0, own * own)
            add_row(table, panel, profiles.columns[at], NOTHING, linear, square)
        if account < len(shares):
            table[account, COUNT] = 0.0
        # One shared item says only how popular that item is.
        pairs = take(sums, panel, profiles.columns[first:last], (0, len(shares)), COUNT, least=1.0)

        # The mean and variance of the overlap, were the account's items drawn blindly from each bin.
        drawn = load(counts, account, BINS)
        for at in range(pairs):
            theirs = load(shares, others[at], BINS)
            means[at], variances[at] = total(drawn * theirs), total(drawn * theirs * (theirs * -1.0 + 1.0))
        cubes = taste = 0.0
        for at in range(pairs):
            taste += lane(taken, at, _AGREEMENT) ** 2 / (lane(taken, at, _ENERGY) + 1e-9) - 1
            beyond = lane(taken, at, COUNT) - means[at]
            excesses[at] = excess = (beyond if beyond > 0 else 0.0) / np.sqrt(variances[at] + variance_floor)
            cubes += excess**3
        found[account, 0] = _mean_of_highest(excesses[:pairs], nearest)
        found[account, 1] = np.log1p(cubes)
        found[account, 2] = taste / np.sqrt(pairs + 1)


@helper
def _mean_of_highest(values: Floats, ascending: Floats) -> float:
    for slot in range(len(ascending)):
        ascending[slot] = 0.0
    together = 0.0
    for at in range(len(values)):
        if values[at] > ascending[0]:
            together, slot = together + values[at] - ascending[0], 1
            while slot < len(ascending) and ascending[slot] < values[at]:
                ascending[slot - 1] = ascending[slot]
                slot += 1
            ascending[slot - 1] = values[at]
    return together / len(ascending)
