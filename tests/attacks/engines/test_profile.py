from dataclasses import replace

import numpy as np
import pytest

from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign, median_length
from robustrec.attacks.disguise import new_ids
from robustrec.attacks.targets import default_targets, named_targets
from robustrec.core.errors import InputError
from robustrec.data.datasets.demo import demo, synthesise
from robustrec.data.feedback import Explicit
from robustrec.data.ids import Ids
from robustrec.data.loading import load
from robustrec.data.scale import Scale
from tests.support import ratings_of

WORLD = demo()
SPARSE = synthesise(users=300, items=200, median_length=5, seed=2)
TARGET = default_targets(WORLD, "push", 1, 0)


def forge(name, goal="push", genuine=WORLD, targets=TARGET, accounts=60, fillers=None, **options):
    campaign = Campaign(targets=targets, goal=goal, accounts=accounts, fillers=fillers)
    return load_attack(name, options).forge(genuine, campaign, np.random.default_rng(0))


def fillers_of(name, **options):
    fakes = forge(name, **options).ratings
    return fakes.keeping(fakes.items != TARGET[0])


def by_all(fakes):
    return np.flatnonzero(fakes.item_counts == fakes.n_users)


def follows_item_means(fakes):
    return np.corrcoef(fakes.values, WORLD.item_means[fakes.items])[0, 1]


@pytest.mark.parametrize("name", ["random", "average", "bandwagon", "segment", "love-hate"])
@pytest.mark.parametrize(("goal", "rating"), [("push", 5), ("nuke", 1)])
def test_every_fake_gives_the_extreme_and_has_the_median_length(name, goal, rating):
    fakes = forge(name, goal).ratings

    assert fakes.values[fakes.items == TARGET[0]].tolist() == [rating] * 60
    assert set(fakes.user_counts) == {median_length(WORLD)}


def test_random_knows_only_the_global_mean_and_average_each_items():
    random, average = fillers_of("random"), fillers_of("average")

    assert random.mean == pytest.approx(WORLD.mean, abs=0.1)
    assert abs(follows_item_means(random)) < 0.06
    assert follows_item_means(average) > 0.45


def test_bandwagon_loves_the_most_rated_of_the_liked():
    fakes = fillers_of("bandwagon")
    liked = np.where(WORLD.item_means >= max(3.5, WORLD.mean), WORLD.item_counts, 0)

    assert set(by_all(fakes)) == set(np.argsort(-liked)[:5])
    assert (fakes.item_means[by_all(fakes)] == 5).all()


def test_reverse_bandwagon_hates_the_most_rated_of_the_disliked_and_cannot_push():
    fakes = fillers_of("reverse-bandwagon", goal="nuke")
    disliked = np.where(WORLD.item_means < WORLD.mean, WORLD.item_counts, 0)

    assert set(by_all(fakes)) == set(np.argsort(-disliked)[:5])
    assert (fakes.item_means[by_all(fakes)] == 1).all()
    with pytest.raises(InputError, match="cannot push"):
        load_attack("reverse-bandwagon").check_goal("push", "reverse-bandwagon", WORLD.provides)


def test_segment_loves_the_targets_genre_and_hates_the_rest():
    fakes, genres = forge("segment"), WORLD.item_info.genres

    assert (genres[fakes.segment] == genres[TARGET]).all()
    assert set(fakes.ratings.items[fakes.ratings.values > 1]) == {*fakes.segment, *TARGET}


def test_without_genres_the_segment_is_what_the_targets_raters_rate():
    fans = {f"fan {k}": {"target": 2, "near": 4} for k in range(4)}
    others = {f"other {k}": {"far": 4, f"own {k}": 3} for k in range(4)}
    genuine = ratings_of(fans | others)

    fakes = forge(
        "segment", genuine=genuine, targets=genuine.item_ids.find(["target"]), selected={"count": 1}
    )

    assert genuine.item_ids.names[fakes.segment].tolist() == ["near"]


@pytest.mark.parametrize(("goal", "rating"), [("push", 1), ("nuke", 5)])
def test_love_hate_gives_fillers_the_opposite(goal, rating):
    assert set(fillers_of("love-hate", goal=goal).values) == {rating}


def test_average_over_popular_keeps_to_the_top_fifth():
    least = WORLD.item_counts[fillers_of("average-over-popular").items].min()

    assert (WORLD.item_counts >= least).mean() == pytest.approx(0.2, abs=0.01)


def test_camouflage_has_the_lengths_popularity_and_biases_of_users():
    fakes, average = fillers_of("camouflage", accounts=300), fillers_of("average", accounts=300)

    assert fakes.user_counts.std() == pytest.approx(WORLD.user_counts.std(), rel=0.3)
    assert np.corrcoef(fakes.item_counts, WORLD.item_counts)[0, 1] > 0.9
    assert fakes.user_means.std() > 2 * average.user_means.std()


def test_a_clone_is_most_of_one_user_with_a_fifth_of_it_moved():
    fakes = fillers_of("clone")
    genuine, forged = (each.matrix(each.values).toarray() for each in (WORLD, fakes))
    genuine[:, TARGET] = 0
    holds = (forged > 0).astype(float) @ (genuine > 0).T == fakes.user_counts[:, None]
    originals = genuine[np.where(holds, WORLD.user_counts, np.inf).argmin(axis=1)]

    assert holds.any(axis=1).all()
    assert len(fakes) / np.count_nonzero(originals) == pytest.approx(0.8, abs=0.02)
    moves = np.abs(forged - originals)[forged > 0]
    assert set(moves) == {0, 1}
    assert moves.mean() == pytest.approx(0.18, abs=0.03)


def test_power_user_copies_whom_most_resemble():
    spokes = {f"spoke {k}": {f"good {k}": 5, f"bad {k}": 1} for k in range(4)}
    hub = {item: rating for profile in spokes.values() for item, rating in profile.items()}
    genuine = ratings_of(spokes | {"hub": hub, "loner": {"target": 2}})

    fakes = forge(
        "power-user", genuine=genuine, targets=genuine.item_ids.find(["target"]), accounts=1
    ).ratings

    assert dict(fakes.to_frame()[["item", "rating"]].to_numpy()) == hub | {"target": 5}


def test_noise_blurs_the_fillers_and_spares_the_target():
    fakes = forge("love-hate", noise=1.0).ratings

    assert fakes.item_means[TARGET] == 5
    assert np.mean(fakes.values[fakes.items != TARGET[0]] > 1) == pytest.approx(0.31, abs=0.03)


@pytest.mark.parametrize(("goal", "rating"), [("push", 4), ("nuke", 2)])
def test_target_shift_stops_a_step_short_and_changes_nothing_else(goal, rating):
    plain, shifted = (forge("average", goal, target_shift=shift).ratings for shift in (False, True))

    assert np.array_equal(shifted.values, np.where(plain.items == TARGET[0], rating, plain.values))


@pytest.mark.parametrize("high", [1, 2])
@pytest.mark.parametrize("goal", ["push", "nuke"])
def test_target_shift_never_gives_up_the_goal_on_a_short_scale(goal, high):
    short = replace(WORLD, values=WORLD.values // 1 % (high + 1), feedback=Explicit(Scale(0, high)))

    fakes = forge("average", goal, short, target_shift=True).ratings

    assert fakes.item_means[TARGET] == (high if goal == "push" else 0)


@pytest.mark.parametrize("spellings", [("cafe\u0301", "tea"), (" a\xa0b ", "c"), ("7.0", "8.0")])
def test_a_target_is_found_as_the_file_spells_it(spellings, tmp_path):
    rows = [f"u{user},{item},{1 + (user + len(item)) % 5}" for user in range(9) for item in spellings]
    (tmp_path / "ratings.csv").write_text("\n".join(["user,item,rating", *rows]), "utf-8")
    ratings = load(tmp_path / "ratings.csv").ratings
    (as_read,) = set(ratings.item_ids.names) - {spellings[1].removesuffix(".0")}

    assert ratings.item_ids.names[named_targets(ratings, [spellings[0], as_read])].tolist() == [as_read]
    assert ratings.item_ids.names[named_targets(ratings, [spellings[0]])].tolist() == [as_read]


def test_partial_knowledge_shows_the_engine_that_share_alone(in_this_process):
    seen = []

    class Spy:
        def forge(self, known, campaign, rng):
            seen.append(known)
            return campaign.deal_targets(known)

    forge(Spy(), knowledge=0.25)

    assert len(seen[0]) == np.ceil(len(WORLD) / 4)
    assert len(seen[0].to_frame().merge(WORLD.to_frame())) == len(seen[0])


def test_many_targets_get_equal_shares_of_the_accounts():
    targets = default_targets(WORLD, "push", 45, 0)

    votes = forge("average", targets=targets).ratings.item_counts[targets]

    assert votes.max() - votes.min() <= 1
    assert votes.sum() == 60 * (median_length(WORLD) // 4)


def test_fillers_set_the_length():
    assert set(forge("bandwagon", fillers=7).ratings.user_counts) == {1 + 5 + 7}


def test_a_burst_is_two_days_and_undated_data_stays_so():
    assert np.ptp(forge("random", timing="burst").ratings.times) <= 2 * 86_400
    assert np.ptp(forge("random").ratings.times) > 365 * 86_400
    assert forge("random", genuine=replace(WORLD, times=None)).ratings.times is None


def test_serial_ids_go_on():
    genuine = Ids.of(f"user_{number:03}" for number in range(100))

    assert new_ids(genuine, 2, np.random.default_rng(0)).names.tolist() == ["user_100", "user_101"]


def test_default_targets_are_obscure_and_poor_to_push_and_favourites_to_nuke():
    push, nuke = (default_targets(WORLD, goal, 8, 3) for goal in ("push", "nuke"))
    counts, median = WORLD.item_counts, np.median(WORLD.item_counts)

    assert (WORLD.item_means[push] < WORLD.mean).all()
    assert 3 <= counts[push].min() < counts[push].max() / 2 <= median / 2
    assert (WORLD.item_means[nuke] >= 3.5).all()
    assert counts[nuke].min() > 4 * median


@pytest.mark.parametrize("name", ["average", "camouflage", "clone"])
def test_four_targets_each_get_every_account_on_sparse_data(name):
    targets = default_targets(SPARSE, "push", 4, 0)

    assert set(forge(name, genuine=SPARSE, targets=targets).ratings.item_counts[targets]) == {60}
