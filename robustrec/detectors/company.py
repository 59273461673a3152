"""How much each account has in common with others, beyond what the fame of its items explains.

People pick related items, so some others share much of their profile. A program that draws items one by
one has no such company, however well it imitates popularity; a crew that works from one list has too much.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from robustrec.data.arrays import Flags, Floats, Sparse, starts_of
from robustrec.detectors.survey import BINS, Survey
from robustrec.recommenders.kernels import add_row, in_blocks, kernel, new_sums, touched_columns

NEAREST = 10
_STEPS_A_RATING = 150  # the panel is as large as this much work allows, so time grows with the ratings
_SMALLEST_PANEL = 1_000


class Company(NamedTuple):
    nearest: Floats  # mean excess overlap with the nearest accounts, in standard deviations
    overall: Floats  # the same over all accounts, with weight on the near ones
    taste: Floats  # how far its ratings follow or oppose those of others, beyond chance
    lengths: Floats  # the ratings that were compared


def company(survey: Survey, entries: Flags, threads: int) -> Company:
    """Compares the marked ratings of every account with those of a panel of accounts."""
    ratings = survey.ratings
    items, counts = ratings.items[entries], survey.bin_sums(entries)
    work = np.square(np.bincount(items), dtype=np.float64).sum()
    # Accounts come in random order, so the first of them are a fair sample.
    size = max(int(ratings.n_users * _STEPS_A_RATING * len(items) / max(work, 1)), _SMALLEST_PANEL)
    in_panel = entries & (ratings.users < size)
    panel = ratings.keeping(in_panel).columns(survey.opinions[in_panel])
    lengths = counts.sum(axis=1).astype(np.int64)
    profiles = Sparse(starts_of(lengths), items, survey.opinions[entries])
    shares = (counts[:size] / np.bincount(survey.bins, minlength=BINS).clip(1)).astype(np.float32)
    found = np.zeros((ratings.n_users, 3))

    def compare(start: int, stop: int) -> None:
        _compare(profiles, panel, counts, shares, new_sums(len(shares)), start, stop, found)

    in_blocks(compare, ratings.n_users, threads)
    return Company(found[:, 0], found[:, 1], found[:, 2], lengths.astype(float))


@kernel
def _compare(
    profiles: Sparse,
    panel: Sparse,
    counts: Floats,
    shares: Floats,
    sums: Floats,
    start: int,
    stop: int,
    found: Floats,
) -> None:
    seen, met = np.zeros(len(shares), np.int32), np.empty(len(shares), np.int32)
    nearest = np.empty(NEAREST)
    for account in range(start, stop):
        first, last = profiles.starts[account], profiles.starts[account + 1]
        for at in range(first, last):
            own = np.float64(profiles.values[at])
            linear, square = (0.0, own, 0.0, 0.0), (0.0, 0.0, own * own, 0.0)
            add_row(sums, panel, profiles.columns[at], (1.0, 0.0, 0.0, 0.0), linear, square)
        nearest[:] = 0.0
        cubes, taste, pairs = 0.0, 0.0, 0
        for other in met[: touched_columns(panel, profiles.columns[first:last], seen, met)]:
            shared, agreement, energy = sums[other, 0], sums[other, 1], sums[other, 2]
            sums[other, 0] = sums[other, 1] = sums[other, 2] = 0.0
            # One shared item says only how famous that item is.
            if other == account or shared < 2:
                continue
            pairs += 1
            taste += agreement * agreement / (energy + 1e-9) - 1
            expected, variance = _by_chance(counts, account, shares, other)
            excess = max(shared - expected, 0.0) / np.sqrt(variance + 0.5)
            cubes += excess**3
            _keep_if_high(nearest, excess)
        found[account, 0] = nearest.sum() / NEAREST
        found[account, 1] = np.log1p(cubes)
        found[account, 2] = taste / np.sqrt(pairs + 1)


@njit(cache=True, nogil=True, fastmath={"reassoc"})  # so that the sums run as vectors
def _by_chance(counts: Floats, account: int, shares: Floats, other: int) -> tuple[Any, Any]:
    """The mean and variance of the overlap, were the account's items drawn blindly from each bin."""
    expected, squares = np.float32(0), np.float32(0)
    for fame in range(BINS):
        part = counts[account, fame] * shares[other, fame]
        expected += part
        squares += part * shares[other, fame]
    return expected, expected - squares


@kernel
def _keep_if_high(ascending: Floats, value: float) -> None:
    slot = 0
    while slot < len(ascending) and ascending[slot] < value:
        if slot:
            ascending[slot - 1] = ascending[slot]
        slot += 1
    if slot:
        ascending[slot - 1] = value
