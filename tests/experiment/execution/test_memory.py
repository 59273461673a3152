"""A run that cannot fit is refused, and not killed halfway."""

import psutil
import pytest

import robustrec
from robustrec.experiment.execution import memory
from tests.experiment.stand_ins import FRAME, small_scenario

VERSION_2 = {"memory.max": "900", "memory.current": "500", "memory.stat": "anon 300\ninactive_file 200"}
VERSION_1 = {
    "memory.limit_in_bytes": "900",
    "memory.usage_in_bytes": "500",
    "memory.stat": "total_inactive_file 200",
}


def lay_out(root, membership, groups):
    files = {
        f"sys/fs/cgroup/{group}/{name}": text for group in groups for name, text in groups[group].items()
    }
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    ("membership", "groups"),
    [
        ("0::/", {".": VERSION_2}),
        ("0::/job/step", {"job": VERSION_2, "job/step": VERSION_2 | {"memory.max": "max"}}),
        ("4:memory:/docker/1a2b\n0::/", {"memory": VERSION_1}),
    ],
    ids=["container", "batch job", "older container"],
)
def test_a_containers_limit_counts_less_what_it_cannot_free(tmp_path, membership, groups):
    assert memory.available(lay_out(tmp_path, membership, groups)) == 600


def test_without_a_limit_the_machines_memory_counts(tmp_path):
    assert memory.available(tmp_path) == pytest.approx(psutil.virtual_memory().available, rel=0.2)


@pytest.mark.parametrize(("detector", "measured"), [([], 1.5), ({"kind": "ensemble"}, 3.2)])
def test_many_users_need_memory_even_with_few_ratings(detector, measured, monkeypatch):
    """`measured` is the peak, in GB, on 500,000 users with two ratings each."""
    scenario = small_scenario(detector=detector, trials=1)
    monkeypatch.setattr(memory, "available", lambda: int(measured * 1e9))
    many = FRAME.sample(1_000_000, replace=True, random_state=0).assign(user=[*range(500_000)] * 2)
    with pytest.raises(robustrec.InputError, match=f"{measured} GB are free"):
        robustrec.scenario(scenario, data=many.drop_duplicates(["user", "item"]))
