"""The user's own attack, which needs only a method `forge` and may return anything."""

from typing import Any

import numpy as np
from numpy.random import Generator

from robustrec.attacks.base import Campaign, Engine, Profiles
from robustrec.core.errors import PluginError
from robustrec.core.isolation.calls import call_isolated
from robustrec.data.ratings import Ratings


class OwnEngine(Engine):
    wrapped: Any
    timeout: float

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        profiles = call_isolated("attack", self.wrapped, "forge", self.timeout, known, campaign, rng)
        return _well_formed(profiles, campaign, f"The attack {type(self.wrapped).__name__}")

    @property
    def nukes_events(self) -> bool:
        return True  # its `goals` say so

    @property
    def stated(self) -> object:
        return self.wrapped

    @property
    def evaded_detector(self) -> str | None:
        name = getattr(self.wrapped, "detector", None)
        return name if isinstance(name, str) else None


def _well_formed(profiles: Any, campaign: Campaign, name: str) -> Profiles:
    if not isinstance(profiles, Profiles):
        raise PluginError(f"{name} must return Profiles, not {type(profiles).__name__}.")
    kinds = {"accounts": "iu", "items": "iu", "values": "iuf", "segment": "iu"}
    arrays: dict[str, Any] = {}
    for key, kind in kinds.items():
        try:
            arrays[key] = np.asarray(getattr(profiles, key))
        except ValueError:
            arrays[key] = np.asarray(None)
        if arrays[key].ndim != 1 or (len(arrays[key]) and arrays[key].dtype.kind not in kind):
            wanted = "numbers" if "f" in kind else "positions, as integers"
            raise PluginError(f"{name} must give {key} as a flat array of {wanted}.")
        arrays[key] = arrays[key].astype(np.float64 if "f" in kind else np.int64)
    if not len(arrays["accounts"]) == len(arrays["items"]) == len(arrays["values"]):
        raise PluginError(f"{name} must give accounts, items and values of one length.")
    return Profiles(count=campaign.accounts, ordered=bool(profiles.ordered), **arrays)
