"""What every list metric in the registry keeps to."""

import numpy as np
import pytest

from robustrec import RankedLists
from robustrec.data.datasets.demo import synthesise
from robustrec.data.splits import LeaveOneOut
from robustrec.metrics.registry import metrics_in

WORLD = synthesise(users=80, items=40, median_length=8, seed=2)
HELD = LeaveOneOut(0).held_out(WORLD, 0)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("metric", [m for m in metrics_in("lists") if m.per_user], ids=lambda m: m.name)
def test_a_list_metric_gives_each_user_a_value_of_their_own(metric):
    held, train = WORLD.keeping(HELD), WORLD.keeping(~HELD)
    items = np.argsort(np.random.default_rng(0).random((WORLD.n_users, WORLD.n_items)))[:, :10]
    items[::7, 4:] = items[::9] = -1  # short lists, and none
    some = np.arange(20, 60)

    values = metric.per_user(RankedLists.of(items, held, train))

    assert values.shape == (WORLD.n_users,)
    assert not np.isinf(values).any()
    assert np.nanmin(values) < np.nanmax(values)
    assert metric.unit != "share" or 0 <= np.nanmin(values) <= np.nanmax(values) <= 1
    np.testing.assert_allclose(
        metric.per_user(RankedLists.of(items[some], held.only(some), train)), values[some]
    )
