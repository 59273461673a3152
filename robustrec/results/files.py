"""Reads stored results."""

import json
from pathlib import Path

from robustrec.core.errors import InputError
from robustrec.core.settings import validate
from robustrec.results.schema import FORMAT, Results

LARGEST_FILE = 500_000_000


def results_file(source: str | Path) -> Path:
    """An output folder stands for the results in it."""
    return Path(source, "results.json") if Path(source).is_dir() else Path(source)


def read_results(source: str | Path) -> Results:
    """What a run stored, from its results.json or the folder that holds it."""
    path = results_file(source)
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is over {LARGEST_FILE // 10**6} MB, the limit for a results file.")
        keys = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid JSON: {error}. Give a results.json that robustrec wrote."
        ) from None
    if not isinstance(keys, dict) or not isinstance(keys.get("format"), int):
        raise InputError(f"{path} has no format version. Give a results.json that robustrec wrote.")
    if keys["format"] > FORMAT:
        raise InputError(
            f"{path} has format {keys['format']}, and this release reads {FORMAT}. Upgrade robustrec."
        )
    return validate(Results, keys, str(path))
