"""How much memory a worker needs, and how much there is."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from robustrec.experiment.config.plan import Plan

# At a worker's peak; see docs/scale.md.
_BYTES_AT_REST, _BYTES_A_RATING, _BYTES_A_RATING_SCANNED = 500_000_000, 100, 170
_BYTES_A_USER, _BYTES_A_USER_SCANNED, _BYTES_AN_ITEM = 1_000, 3_800, 300
_BYTES_AN_EVENT = 80
_BYTES_A_USER_IN_A_MODEL = 1_800  # a kNN model is kept for updates, with room for everyone's neighbours

# For versions 2 and 1 of control groups: the controller, the limit, the use, and the use that is only cache.
_CGROUP_FILES = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def needed(plan: Plan) -> int:
    models = sum(plan.recommenders[group[0]].recommender.can_update for group in plan.model_groups)
    a_rating = _BYTES_A_RATING_SCANNED if plan.detectors else _BYTES_A_RATING
    a_user = (_BYTES_A_USER_SCANNED if plan.detectors else _BYTES_A_USER) + models * _BYTES_A_USER_IN_A_MODEL
    ratings = plan.ratings
    return (
        _BYTES_AT_REST
        + _BYTES_AN_EVENT * len(ratings.log or ())
        + a_rating * len(ratings)
        + a_user * ratings.n_users
        + _BYTES_AN_ITEM * ratings.n_items
    )


def available(root: Path = Path("/")) -> int:
    """The machine's free memory, or less where a container or a batch system sets a limit."""
    return min([psutil.virtual_memory().available, *_room_in_cgroups(root)])


def _room_in_cgroups(root: Path) -> Iterator[int]:
    try:
        lines = [line.split(":", 2) for line in (root / "proc/self/cgroup").read_text().splitlines()]
    except OSError:  # not Linux
        return
    groups = {
        controller: PurePosixPath(group) for _, names, group in lines for controller in names.split(",")
    }
    for controller, limit, use, cache in _CGROUP_FILES:
        own = groups.get(controller, PurePosixPath("/"))
        # A limit on any group above ours holds too, and a container sees its own group as the top one.
        for group in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controller / group.relative_to("/")
            with suppress(OSError, ValueError):  # no such group here, or its limit is "max"
                yield max(int((folder / limit).read_text()) - _used(folder, use, cache), 0)


def _used(folder: Path, use: str, cache: str) -> int:
    try:
        counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
        return int((folder / use).read_text()) - int(counts.get(cache, 0))
    except OSError:  # some sandboxes show only the limit
        return 0
