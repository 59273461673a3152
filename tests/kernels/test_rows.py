"""Sums, powers and shortlists of rows, against NumPy."""

import numpy as np
import pytest

from robustrec.data.arrays import Sparse, read_only, starts_of
from robustrec.data.hashing import combine
from robustrec.kernels.powers import power
from robustrec.kernels.row_sums import full_rows, sum_rows
from robustrec.kernels.runs import run_ends
from robustrec.kernels.shortlist import Columns, Scored, best_in_rows
from robustrec.recommenders.factors.products import ItemFactors


def sparse(table):
    columns = read_only(np.nonzero(table)[1].astype(np.int32))
    return Sparse(starts_of(np.count_nonzero(table, axis=1)), columns, table[table != 0].astype(np.float32))


def test_sums_of_rows_are_a_product():
    rng = np.random.default_rng(0)
    matrix = rng.integers(1, 9, (40, 200)) * (rng.random((40, 200)) < np.linspace(0, 1, 40)[:, None] ** 8)
    chosen = rng.random((60, 40)) < 0.1
    rows = rng.permutation(60)

    sums = sum_rows(sparse(chosen), rows, sparse(matrix), 200)

    full, table = np.diff(sums.starts) == 200, np.zeros((60, 200))
    for row in range(60):
        table[row, slice(None) if full[row] else sums.columns[sums.row(row)]] = sums.values[sums.row(row)]
    assert 10 < full.sum() < 50
    assert np.array_equal(table, (chosen @ matrix)[rows])


@pytest.mark.parametrize("top", [1, 10, 130, 900])
@pytest.mark.parametrize("layout", [full_rows, sparse])
@pytest.mark.parametrize("kind", ["even", "ties", "one tie", "long tail", "few", "infinite"])
def test_a_shortlist_loses_nothing_to_sorting(kind, layout, top):
    rng = np.random.default_rng(1)
    even = rng.normal(size=(12, 3000)) * (rng.random((12, 3000)) < np.linspace(0, 1, 12)[:, None])
    table = {
        "even": even,
        "ties": np.round(even * 2),
        "one tie": 1.0 * (even != 0),
        "long tail": even**21,
        "few": even * (even > 2.5),
        "infinite": np.where(np.abs(even) > 1, np.copysign(np.inf, even), even),
    }[kind].astype(np.float32)
    excluded, keys = rng.random(table.shape) < 0.2, rng.integers(2**63, size=3000, dtype=np.uint64)
    scored = Scored(layout(table), Columns.of(np.arange(3000), np.ones(3000, bool)), absent=0.0)

    items, scores = best_in_rows(scored, top, np.arange(12), sparse(excluded), keys[:12], keys)

    table = np.where(excluded | (table == 0), np.nan, table)
    order = np.lexsort((~combine(keys[:12, None], keys), -table))[:, :top]
    expected = np.take_along_axis(table, order, axis=1)
    np.testing.assert_equal(scores, expected)
    np.testing.assert_equal(items, np.where(np.isnan(expected), -1, order))


@pytest.mark.parametrize("exponent", [0.1, 0.7, 1, 2])
def test_power_has_five_digits(exponent):
    bases = np.r_[0, np.geomspace(1e-15, 1e9, 500)].astype(np.float32)
    powers = [power(base, np.float32(exponent)) for base in bases]
    np.testing.assert_allclose(powers, bases.astype(float) ** exponent, rtol=1e-5)


@pytest.mark.parametrize(("users", "items"), [(1, 1), (4, 32), (7, 75), (3, 0)])
def test_products_of_factors_add_up_in_order(users, items):
    left, right = (np.random.default_rng(n).normal(size=(n, 5)).astype(np.float32) for n in (users, items))
    expected = sum(np.outer(left[:, factor], right[:, factor]) for factor in range(5))
    assert np.array_equal(ItemFactors(right).scores(left), expected)


def test_runs_cover_every_row():
    assert run_ends(np.array([3, 3, 20, 0, 1, 1]), 5) == [0, 2, 3, 6]
    assert run_ends(np.zeros(0, int), 5) == [0]
