"""A detector as its file declares it, and the rules that every detector is held to."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from threadpoolctl import threadpool_limits

from robustrec.core.errors import InputError, PluginError
from robustrec.core.isolation.calls import call_isolated
from robustrec.core.loading import Declared, load_declared
from robustrec.core.requirements import Requirements
from robustrec.data.arrays import Indices, Keys
from robustrec.data.hashing import combine, derive_seed
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings
from robustrec.detectors.base import Findings
from robustrec.detectors.features.stats import entries_of


class DetectorKeys(Declared):
    """The keys that any detector takes, whatever its engine."""

    catches: str = ""
    misses: str = ""
    action: Literal["remove", "quarantine"] = "remove"  # what is done about a flagged account


@dataclass(frozen=True)
class LoadedDetector:
    declared: DetectorKeys
    engine: Any
    own: bool

    @property
    def requires(self) -> Requirements:
        return frozenset([*self.declared.requires, *getattr(self.engine, "requires", ())])

    def run(self, ratings: Ratings, seed: int, labels: Indices | None = None, threads: int = 1) -> Findings:
        """Findings by the positions of `ratings`. Labels are 1 for fake, 0 for genuine, -1 for unknown."""
        scores, flagged = np.zeros(ratings.n_users), np.zeros(ratings.n_users, bool)
        if not len(ratings):
            return Findings(scores, flagged)
        accounts, hash_keys = _by_content(ratings, seed, labels)
        items = np.flatnonzero(ratings.item_counts)
        anonymous = _anonymous(ratings, accounts, items)
        found = self._scan(anonymous, seed, None if labels is None else labels[accounts], threads)

        # Accounts with the same content have no order, so they share the findings on the first of them.
        twin = np.searchsorted(hash_keys, hash_keys)
        scores[:] = found.scores.min()
        scores[accounts], flagged[accounts] = found.scores[twin], found.flagged[twin]
        reasons = {
            int(account): str(found.reasons.get(int(place), ""))
            for account, place in zip(accounts[flagged[accounts]], twin[flagged[accounts]], strict=True)
        }
        suspected = tuple(replace(each, item=int(items[each.item])) for each in found.items)
        return Findings(scores, flagged, reasons, suspected)

    def false_alarm_limit(self, *, labelled: bool) -> float | None:
        """The share of genuine accounts that it is set to flag at most, where that is known."""
        if self.own:
            return None
        return self.engine.limit if labelled else self.engine.false_alarms

    def _scan(self, ratings: Ratings, seed: int, labels: Indices | None, threads: int) -> Findings:
        takes = inspect.signature(self.engine.scan).parameters
        extras: dict[str, Any] = {"threads": threads} if "threads" in takes else {}
        if labels is not None:
            if "labels" not in takes:
                raise InputError("This detector cannot learn from labels. Leave them out, or use `ensemble`.")
            extras["labels"] = labels
        # Threaded linear algebra sums in another order, which could move an account across a threshold.
        with threadpool_limits(1):
            rng = np.random.default_rng(derive_seed(seed, "scan"))
            isolated = partial(call_isolated, "detector", self.engine, "scan", self.declared.timeout)
            found = (isolated if self.own else self.engine.scan)(ratings, rng, **extras)
        return _checked(found, ratings)


def load_detector(kind: str, options: Mapping[str, Any] | None = None, base: Path = Path()) -> LoadedDetector:
    """A built-in name, a TOML file or "package.module:Class", with `options` laid over its keys."""
    declared, engine, own = load_declared("detectors", kind, options or {}, base, DetectorKeys)
    if not callable(getattr(engine, "scan", None)):
        raise InputError(f"The detector {kind!r} has no method `scan(ratings, rng)`. Add one.")
    return LoadedDetector(declared, engine, own)


def _by_content(ratings: Ratings, seed: int, labels: Indices | None) -> tuple[Indices, Keys]:
    """The accounts that have ratings, in the order of a hash of those, and the hashes."""
    accounts = np.flatnonzero(ratings.user_counts)
    entries = combine(
        ratings.item_ids.hash_keys(seed, "accounts")[ratings.items], ratings.values.view(np.uint32)
    )
    if ratings.times is not None:
        entries = combine(entries, ratings.times.view(np.uint64))
    hash_keys = np.add.reduceat(entries, ratings.by_user.starts[accounts])
    if labels is not None:
        hash_keys += labels[accounts].astype(np.uint64)
    order = np.argsort(hash_keys)
    return accounts[order], hash_keys[order]


def _anonymous(ratings: Ratings, accounts: Indices, items: Indices) -> Ratings:
    counts = ratings.user_counts[accounts]
    entries = entries_of(ratings, accounts)
    return Ratings(
        user_ids=Ids.of(range(len(accounts))),
        item_ids=Ids(ratings.item_ids.names[items]),
        users=np.repeat(np.arange(len(accounts), dtype=np.int32), counts),
        items=(np.cumsum(ratings.item_counts > 0, dtype=np.int32) - 1)[ratings.items[entries]],
        values=ratings.values[entries],
        feedback=ratings.feedback,
        times=None if ratings.times is None else ratings.times[entries],
    )


def _checked(found: Any, ratings: Ratings) -> Findings:
    if not isinstance(found, Findings):
        raise PluginError(f"The detector must return Findings, not {type(found).__name__}.")
    scores, flagged = np.asarray(found.scores), np.asarray(found.flagged)
    if scores.shape != (ratings.n_users,) or flagged.shape != scores.shape:
        raise PluginError(
            f"The detector must give one score and one flag to each of {ratings.n_users} accounts."
        )
    if scores.dtype.kind not in "biuf" or not np.isfinite(scores).all():
        raise PluginError("The detector gave a score that is not a number.")
    if not np.isin(flagged, (0, 1)).all():
        raise PluginError("The detector gave a flag that is neither true nor false.")
    if not all(0 <= each.item < ratings.n_items and np.isfinite(each.score) for each in found.items):
        raise PluginError("The detector suspects an item that is not in the catalogue, or gave it no score.")
    return replace(found, scores=scores, flagged=flagged)
