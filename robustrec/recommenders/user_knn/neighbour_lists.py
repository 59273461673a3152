"""Lists of possible neighbours, a row for each of some users, and how they are shortened."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices, Keys
from robustrec.kernels.compiling import combine, helper, kernel, signed, unsigned

_STRIDE = 32  # keys that the processor compares in one step
_SURE = 2**31 - 1


class NeighbourLists(NamedTuple):
    owners: Indices  # int32: whose list each row is
    counts: Indices
    users: Indices
    # Squared similarities: they order alike and spare a root a pair. As float32, so that rounding
    # noise cannot break a tie.
    strengths: Floats

    @classmethod
    def room_for(cls, rows: int, longest: int) -> Self:
        shape = (rows, longest + 1)
        owners, counts = np.arange(rows, dtype=np.int32), np.zeros(rows, np.int64)
        return cls(owners, counts, np.empty(shape, np.int32), np.empty(shape, np.float32))

    def emptied_for(self, owners: Indices) -> Self:
        return self._replace(owners=owners.astype(np.int32), counts=np.zeros(len(owners), np.int64))

    def rows(self) -> Iterator[tuple[Indices, Floats]]:
        """The users on each list, and their strengths."""
        for row, count in enumerate(self.counts):
            yield self.users[row, :count], self.strengths[row, :count]

    def keep_strongest(self, rows: Indices, wanted: int, hash_keys: Keys) -> Floats:
        """Shorten these rows, which keep their order. Ties fall by a hash of both users' `hash_keys`.

        Returns for each row a strength below which nobody was kept.
        """
        floors, keys = np.zeros(len(rows), np.int32), np.empty(self.users.shape[1] + _STRIDE, np.int32)
        # The bits of a positive float order as the float does.
        _keep_strongest(*self[:3], self.strengths.view(np.int32), rows, wanted, hash_keys, keys, floors)
        return floors.view(np.float32)


@kernel
def copy_rows(
    source: NeighbourLists, rows: Indices, target: NeighbourLists, places: Indices, removed: Flags
) -> None:
    """Leaves out the `removed` users. A row may be copied onto itself."""
    for index in range(len(rows)):
        row, place, kept = unsigned(rows[index]), unsigned(places[index]), unsigned(0)
        for at in range(source.counts[row]):
            user = source.users[row, at]
            target.users[place, kept], target.strengths[place, kept] = user, source.strengths[row, at]
            kept += unsigned(not removed[unsigned(user)])
        target.counts[place] = kept


@kernel
def _keep_strongest(
    owners: Indices,
    counts: Indices,
    users: Indices,
    bits: Indices,
    rows: Indices,
    wanted: int,
    hash_keys: Keys,
    keys: Indices,
    floors: Indices,
) -> None:
    for index in range(len(rows)):
        row, tied = unsigned(rows[index]), False
        count, tie_key = counts[row], hash_keys[unsigned(owners[row])]
        while count > wanted:
            if tied:
                for at in range(count):
                    tie = combine(tie_key, hash_keys[unsigned(users[row, at])]) >> unsigned(33)
                    keys[at] = signed(tie) if bits[row, at] == floors[index] else _SURE
            else:
                for at in range(count):
                    keys[at] = bits[row, at]
            cut, reached = _cut(keys, count, wanted)
            kept = unsigned(0)
            for at in range(count):
                users[row, kept], bits[row, kept] = users[row, at], bits[row, at]
                kept += unsigned(keys[at] >= cut)
            if not tied:
                floors[index] = cut
            count, tied = wanted if tied else reached, True
        counts[row] = count


@helper
def _cut(keys: Indices, count: int, wanted: int) -> tuple[np.int32, np.int32]:
    """A level that the `wanted` highest keys reach, and no others but ties; and how many reach it.

    It bisects, as counting runs on vectors and sorting would not. `keys` has room for padding.
    """
    low, high, reached = keys[0], keys[0], np.int32(count)
    for at in range(count):
        low, high = min(low, keys[at]), max(high, keys[at])
    for at in range(_STRIDE):
        keys[unsigned(count + at)] = 0
    trial = high  # hundreds often tie at the top
    while low < high and reached > wanted:
        above = np.int32(0)
        for at in range((count + _STRIDE - 1) & -_STRIDE):
            above = np.int32(above + (keys[at] >= trial))
        if above >= wanted:
            low, reached = trial, above
        else:
            high = np.int32(trial - 1)
        trial = np.int32(high - (high - low >> 1))
    return low, reached
