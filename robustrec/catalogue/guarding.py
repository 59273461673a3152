"""Calls a user's own attack or detector, which may raise, hang or remember."""

from concurrent.futures import Future, wait
from copy import deepcopy
from threading import Thread
from typing import Annotated, Any

from pydantic import Field

from robustrec.catalogue.errors import PluginError, traced

Timeout = Annotated[float, Field(gt=0, le=10**6)]  # seconds
DEFAULT_TIMEOUT = 600.0

_RATINGS = "the arrays users, items and values (an entry a rating), n_users, n_items, scale and to_frame()"
INTERFACES = {
    "attack": f"In forge(known, campaign, rng), known has {_RATINGS}; campaign has targets, goal, accounts "
    "and fillers. Return campaign.deal_targets(known).with_fillers([(items, values)]), both of them arrays.",
    "detector": f"In scan(ratings, rng), ratings has {_RATINGS}. Return "
    "robustrec.detectors.base.Findings(scores, flagged): a number, and true or false, for each of n_users.",
}


def is_own(engine: object) -> bool:
    return not type(engine).__module__.startswith("robustrec.")


def call_guarded(
    role: str, engine: Any, method: str, timeout: float, *arguments: Any, **keywords: Any
) -> Any:
    """On a copy, so that nothing carries over: a detector that had kept the clean data would be cheating."""
    if not is_own(engine):
        return getattr(engine, method)(*arguments, **keywords)
    name, outcome = f"The {role} {type(engine).__name__}", Future[Any]()

    def work() -> None:
        try:
            outcome.set_result(getattr(deepcopy(engine), method)(*arguments, **keywords))
        except BaseException as error:
            outcome.set_exception(error)

    # A daemon, so that one that never returns cannot keep the run from ending.
    Thread(target=work, daemon=True).start()
    if not wait([outcome], timeout).done:
        raise PluginError(f"{name} gave no answer within {timeout:g} seconds. Raise its timeout.")
    try:
        return outcome.result()
    except (Exception, SystemExit) as error:
        hint = f" {INTERFACES[role]}" if isinstance(error, AttributeError | TypeError) else ""
        raise PluginError(f"{name} raised {traced(error)}.{hint}") from error
