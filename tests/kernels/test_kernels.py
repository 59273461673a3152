import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

import robustrec
from robustrec.data.hashing import combine
from robustrec.kernels.best import best_of_each
from robustrec.recommenders.user_knn.neighbour_lists import NeighbourLists
from robustrec.reporting.progress import Display

IMPORTS = "from robustrec.kernels.compiling import helper, kernel\n"
KEYS = np.random.default_rng(0).integers(2**64, size=300, dtype=np.uint64)


@given(
    st.lists(st.sampled_from([np.nan, -np.inf, -1.0, 0.0, 0.5, 2.0]), max_size=30),
    st.integers(1, 10),
    st.integers(0, 70) | st.integers(125, 160),
)
def test_the_best_are_those_that_sorting_gives(pattern, repeats, n):
    scores = pattern * repeats
    scores, items = np.array(scores, float), np.arange(len(scores), dtype=np.int32)[::-1].copy()
    ties = combine(KEYS[:1], KEYS[items])
    ranked = [at for at in np.lexsort((ties, scores))[::-1] if not np.isnan(scores[at])][:n]

    places = best_of_each(np.array([0, len(scores)]), scores, items, KEYS[:1], KEYS, n)[0]

    assert places.tolist() == ranked + [-1] * (n - len(ranked))


@given(
    st.lists(st.sampled_from([1e-17, 0.25, 1.0]) | st.floats(2**-20, 1, width=32), max_size=200),
    st.integers(1, 100),
)
def test_a_shortened_list_holds_the_strongest_in_their_order(strengths, wanted):
    lists, count = NeighbourLists.room_for(1, 200), len(strengths)
    lists.counts[0], lists.users[0, :count], lists.strengths[0, :count] = count, range(count), strengths
    strongest = np.lexsort((combine(KEYS[:1], KEYS[:count]), np.float32(strengths)))[::-1][:wanted]

    (floor,) = lists.keep_strongest(np.arange(1), wanted, KEYS)

    ((users, kept),) = lists.rows()
    assert users.tolist() == sorted(strongest)
    assert kept.tolist() == np.float32(strengths)[users].tolist()
    assert (kept >= floor).all()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """A copy of the package, with a kernel `outer` that calls a helper in inner.py."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    package = tmp_path / "robustrec"
    shutil.copytree(Path(robustrec.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    outer = IMPORTS + "from robustrec.kernels.inner import inner\n@kernel\ndef outer(): return inner()"
    (package / "kernels" / "outer.py").write_text(outer)
    (package / "kernels" / "inner.py").write_text(f"{IMPORTS}@helper\ndef inner(): return 1")
    return package / "kernels"


def run_outer(install, before=""):
    """Its answer, and whether it came from the cache."""
    code = f"{before}\nfrom robustrec.kernels.outer import outer; print(outer(), len(outer.stats.cache_hits))"
    answer, cached = subprocess.check_output(
        [sys.executable, "-B", "-c", code], cwd=install.parents[1]
    ).split()
    return int(answer), bool(int(cached))


def test_an_upgrade_does_not_run_the_old_compiled_code(install):
    assert run_outer(install) == (1, False)
    (install / "inner.py").write_text(f"{IMPORTS}@helper\ndef inner(): return 22")
    assert run_outer(install) == (22, False)


def test_a_damaged_cache_is_made_again(install):
    run_outer(install)
    for pattern, damaged in [
        ("*.nbi", lambda content: b""),
        ("*.nbc", lambda content: content[:100]),
        ("*.nbc", lambda content: content[:500] + bytes(500) + content[1000:]),
    ]:
        (file,) = (install / "__pycache__").glob(pattern)
        file.write_bytes(damaged(file.read_bytes()))
        assert run_outer(install) == (1, False)
    assert run_outer(install) == (1, True)


def test_kernels_run_where_the_cache_is_full(install):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run_outer(install, before=limit) == (1, False)


def test_kernels_run_where_no_folder_can_be_written(install, monkeypatch):
    (install / "__pycache__").touch()  # a file in the way stops root too, which permissions would not
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(install / "__pycache__"))
    assert run_outer(install) == (1, False)


def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    double = njit(lambda number: 2 * number)
    for said in (1, 0):
        with Display(shown=True).steps("Working"):
            double(1), double(1.0)
        assert capsys.readouterr().err.count("Compiling") == said
