"""Runs a user's own engine, which may raise, hang or return anything."""

from concurrent.futures import Future, wait
from dataclasses import replace
from threading import Thread
from typing import Any

import numpy as np
from numpy.random import Generator

from robustrec.attacks.base import Campaign, Profiles
from robustrec.catalogue.errors import PluginError
from robustrec.data.ratings import Ratings


def forge_guarded(
    engine: Any, known: Ratings, campaign: Campaign, rng: Generator, timeout: float
) -> Profiles:
    name, outcome = f"The attack {type(engine).__name__}", Future[Any]()

    def work() -> None:
        try:
            outcome.set_result(engine.forge(known, replace(campaign, targets=campaign.targets.copy()), rng))
        except BaseException as error:
            outcome.set_exception(error)

    # A daemon, so that one that never returns cannot keep the run from ending.
    Thread(target=work, daemon=True).start()
    if not wait([outcome], timeout).done:
        raise PluginError(f"{name} gave no profiles within {timeout:g} seconds. Raise its timeout.")
    if error := outcome.exception():
        raise PluginError(f"{name} raised {type(error).__name__}: {error}") from error
    if not isinstance(profiles := outcome.result(), Profiles):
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
