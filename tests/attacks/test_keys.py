"""The keys that any attack takes, and the recipes `blend` and `mixture`."""

import numpy as np
import pytest

from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign
from robustrec.core.errors import InputError
from tests.experiment.stand_ins import WORLD

TARGET = 7


def forged(kind="average", goal="push", fillers=None, **options):
    campaign = Campaign(targets=np.array([TARGET]), goal=goal, accounts=20, fillers=fillers)
    return load_attack(kind, options).forge(WORLD, campaign, np.random.default_rng(0)).ratings


def test_accounts_take_turns_at_the_target_ratings():
    fakes = forged(target_ratings=[5, 5, 5, 4])
    assert fakes.values[fakes.items == TARGET].tolist() == [5, 5, 5, 4] * 5
    with pytest.raises(InputError, match="ratings run from 1 to 5"):
        load_attack("average", {"target_ratings": [10]}).check_data(WORLD, None, "push")


def test_only_a_share_rates_the_target():
    fakes = forged(target_share=0.6)
    assert fakes.item_counts[TARGET] == 12 and fakes.user_counts.all()


@pytest.mark.parametrize(("goal", "mean"), [("push", 4.5), ("nuke", 5)])
def test_fillers_move_away_from_the_targets_rating_even_by_half_a_step(goal, mean):
    fakes = forged("bandwagon", goal, fillers=0, selected={"count": 60}, filler_shift=0.5)
    assert fakes.values[fakes.items != TARGET].mean() == pytest.approx(mean, abs=0.05)
    assert set(fakes.values[fakes.items == TARGET]) == {5 if goal == "push" else 1}


def test_long_profiles_lose_fillers_and_keep_the_target():
    fakes = forged("power-user", max_length=6)
    assert set(fakes.user_counts) == {6} and fakes.item_counts[TARGET] == 20


def test_a_blend_gives_only_ratings_that_somebody_gave_and_copies_nobody():
    fakes = forged("blend")
    genuine = [
        set(zip(WORLD.items[WORLD.by_user.row(u)], WORLD.values[WORLD.by_user.row(u)], strict=True))
        for u in range(WORLD.n_users)
    ]
    for row in map(fakes.by_user.row, range(20)):
        given = {pair for pair in zip(fakes.items[row], fakes.values[row], strict=True) if pair[0] != TARGET}
        assert given <= set().union(*genuine)
        assert max(len(given & profile) for profile in genuine) < 0.8 * len(given)


def test_a_mixture_deals_its_recipes_to_the_accounts():
    fakes = forged("mixture", recipes=[{"kind": "love-hate", "accounts": 3}, "blend"])
    haters = np.bincount(fakes.users, fakes.values == 1) == fakes.user_counts - 1
    assert np.flatnonzero(haters).tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="cannot be mixed"):
        load_attack("mixture", {"recipes": ["auto"]})
