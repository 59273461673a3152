"""The MovieLens datasets by name. They belong to GroupLens (Harper and Konstan 2015)."""

import os
import zipfile
from pathlib import Path

from robustrec.core.errors import InputError

URL = "https://files.grouplens.org/datasets/movielens/{name}.zip"
RATING_FILES = ("u.data", "ratings.dat", "ratings.csv")
ITEM_FILES = ("u.item", "movies.dat", "movies.csv")
# SHA-256, as TensorFlow Datasets lists them.
DIGESTS = {
    "ml-100k": "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229",
    "ml-1m": "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20",
    "ml-10m": None,
    "ml-20m": "96f243c338a8665f6bcc89c53edf6ee39162a846940de6b7c8c48aeada765ff3",
    "ml-25m": "8b21cfb7eb1706b4ec0aac894368d90acf26ebdfb6aced3ebd4ad5bd1eb9c6aa",
    "ml-latest-small": "696d65a3dfceac7c45750ad32df2c259311949efec81f0f144fdfb91ebc9e436",
}


def fetch(name: str) -> Path:
    """The dataset's archive, downloaded unless the cache has it."""
    import pooch

    url = URL.format(name=name)
    path = Path(os.environ.get("ROBUSTREC_CACHE") or pooch.os_cache("robustrec")).expanduser() / f"{name}.zip"
    try:
        pooch.retrieve(url, DIGESTS[name], path.name, path.parent)
    except OSError as error:  # the errors of requests are among these
        state = f"{path} does not have the known SHA-256, and a new copy" if path.exists() else name
        raise InputError(
            f"{state} could not be downloaded ({type(error).__name__}). Fetch {url} some other way and save "
            f"it as {path}, or give the file's path in place of the name."
        ) from None
    except ValueError:
        raise InputError(
            f"The download from {url} does not have the known SHA-256, so it was discarded. Try again; or, "
            "if there is a new edition, download it yourself and give the file's path in place of the name."
        ) from None
    if not zipfile.is_zipfile(path):
        path.unlink()  # with no digest to check, a proxy's error page would stay in the cache for good
        raise InputError(
            f"What came from {url} is no zip archive. Try again, or save the real one as {path}."
        )
    return path
