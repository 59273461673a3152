"""Checks what a user's own engine returned, which may be anything."""

from typing import Any

import numpy as np

from robustrec.attacks.base import Campaign, Profiles
from robustrec.catalogue.errors import PluginError


def well_formed(profiles: Any, campaign: Campaign, name: str) -> Profiles:
    if not isinstance(profiles, Profiles):
        raise PluginError(f"{name} must return Profiles, not {type(profiles).__name__}.")
    kinds = {"accounts": "iu", "items": "iu", "values": "iuf", "segment": "iu"}
    arrays = {}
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
    return Profiles(count=campaign.accounts, **arrays)
