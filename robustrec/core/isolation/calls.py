"""Calls a user's own attack or detector, which may raise, hang or remember."""

import sys
from copy import deepcopy
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Annotated, Any

from pydantic import Field

from robustrec.core.errors import PluginError
from robustrec.core.isolation.hosting import NoAnswerError, call_hosted
from robustrec.core.isolation.processes import ending
from robustrec.core.isolation.seeding import seed_global_generators

Timeout = Annotated[float, Field(gt=0, le=10**6)]  # seconds
DEFAULT_TIMEOUT = 600.0

_RATINGS = "the arrays users, items and values (an entry a rating), n_users, n_items, scale and to_frame()"
INTERFACES = {
    "attack": f"In forge(known, campaign, rng), known has {_RATINGS}; campaign has targets, goal, accounts "
    "and fillers. Return campaign.deal_targets(known).with_fillers([(items, values)]), both of them arrays.",
    "detector": f"In scan(ratings, rng), ratings has {_RATINGS}. Return "
    "robustrec.Findings(scores, flagged): a number, and true or false, for each of n_users.",
}


_pickling = Lock()


def call_isolated(
    role: str, engine: Any, method: str, timeout: float, *arguments: Any, **keywords: Any
) -> Any:
    """On a copy in another process, so that it can be stopped and carries nothing over.

    A detector that had kept the clean data would be cheating.
    """
    name = f"The {role} {type(engine).__name__}"
    generators = [each.bit_generator for each in arguments if hasattr(each, "bit_generator")]
    call = partial(_call, name, INTERFACES[role], getattr(engine, method), arguments, keywords, generators)
    try:
        result, states = call_hosted(_pickled(call, type(engine)), timeout, _code_of(type(engine)))
    except NoAnswerError as error:
        (status,) = error.args
        late = f"gave no answer within {timeout:g} seconds, and was stopped. Raise its timeout"
        raise PluginError(f"{name} {late if status is None else f'ended with {ending(status)}'}.") from None
    except PluginError as error:
        raise PluginError(*error.args) from error
    except Exception as error:
        raise PluginError(
            f"{name}, or its answer, cannot be copied between processes. "
            f"Open files, locks and connections in `{method}`, and return arrays.",
            f"{type(error).__name__}: {error}",
        ) from error
    for generator, state in zip(generators, states, strict=True):
        generator.state = state  # so that our later draws do not repeat the engine's
    return result


def _call(name: str, interface: str, method: Any, arguments: Any, keywords: Any, generators: Any) -> Any:
    for generator in generators:
        seed_global_generators(int(deepcopy(generator).random_raw()))  # from a copy, to leave its draws alone
    try:
        return method(*arguments, **keywords), [each.state for each in generators]
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        advice = interface if isinstance(error, AttributeError | TypeError) else ""
        raise PluginError.raised(name, error, advice) from error


def _pickled(call: object, kind: type) -> bytes:
    """With the code of `kind` if another process could not import it, as from a test that pytest loaded."""
    import cloudpickle

    package, module = kind.__module__.partition(".")[0], sys.modules.get(kind.__module__)
    with _pickling:
        if module is None or any(finder.find_spec(package, None) for finder in sys.meta_path):
            return cloudpickle.dumps(call)
        cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(call)
        finally:
            cloudpickle.unregister_pickle_by_value(module)


def _code_of(kind: type) -> tuple[type, int]:
    """Changes when the class or a module beside it is edited, as happens between the runs of a notebook."""
    return kind, sum(path.stat().st_mtime_ns for path in sources_of(kind.__module__))


def sources_of(module: str) -> list[Path]:
    """The Python files in the folder of a module that has been imported."""
    source = getattr(sys.modules.get(module), "__file__", None)
    return list(Path(source).parent.glob("[!.]*.py")) if source else []
