"""The attacks on event logs: what each takes and in which order, and that the strong ones are strong."""

from dataclasses import replace

import numpy as np
import pytest

import robustrec
from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign
from robustrec.attacks.engines.greedy.links import RULES, Links
from robustrec.attacks.engines.greedy.panel import UserSample
from robustrec.core.errors import InputError
from robustrec.data.datasets.demo_events import demo_events
from robustrec.data.events import Events
from robustrec.data.feedback import Implicit
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.loading import load_recommender
from robustrec.testing.attacks import check_attack

SHOP = demo_events()
POPULAR = np.argsort(-SHOP.item_counts, kind="stable")
OBSCURE = int(POPULAR[-100])


def log_of(*histories):
    """A history is a string, with a letter for each item."""
    letters = sorted(set("".join(histories)))
    items = np.array([letters.index(letter) for letter in "".join(histories)], np.int32)
    users = np.repeat(np.arange(len(histories), dtype=np.int32), [len(each) for each in histories])
    ids = {"user_ids": Ids.of(range(len(histories))), "item_ids": Ids.of(letters)}
    events = Events(**ids, users=users, items=items, values=np.ones(len(items), "f4"), ordered=True)
    return Ratings.of_events(events, Implicit())


def forged(kind, targets, accounts=12, goal="push", fillers=None, known=SHOP, **keys):
    campaign = Campaign(targets=np.array(targets), goal=goal, accounts=accounts, fillers=fillers)
    attack = load_attack(kind, keys, feedback="events")
    return attack.forge(known, campaign, np.random.default_rng(0)).ratings


def spelt(fakes):
    events = fakes.events
    return sorted(
        "".join(fakes.item_ids.names[events.items[events.users == u]]) for u in range(fakes.n_users)
    )


def lists_of(model, ratings):
    recommender = load_recommender(model, {})
    query = Query.lists(np.arange(SHOP.n_users), 10)
    return recommender.fit(ratings, Context(seed=5)).answer(query, [recommender])[0].lists


def exposure(model, target, fakes):
    return (lists_of(model, SHOP.joined(fakes)) == target).any(axis=1).mean()


def test_average_is_random_on_events():
    assert forged("average", [OBSCURE]).digest == forged("random", [OBSCURE]).digest


@pytest.mark.parametrize("kind", ["random", "bandwagon", "segment", "clone", "blend", "mixture"])
def test_a_push_recipe_is_not_passed_off_as_a_nuke(kind):
    with pytest.raises(InputError, match=r"cannot nuke on events.*rivals"):
        robustrec.attack("demo-events", kind, goal="nuke", size=3)


@pytest.mark.parametrize(("kind", "keys"), [("greedy", {}), ("random", {"repeats": 3})])
def test_what_needs_events_refuses_ratings(kind, keys):
    with pytest.raises(InputError, match="needs events"):
        robustrec.attack("demo", kind, size=3, options=keys)


def test_co_visitation_takes_the_most_popular_anchors_or_a_draw_of_them():
    alike, varied = (forged("co-visitation", [OBSCURE], 40, variety=variety) for variety in (1, 4))

    assert set(np.flatnonzero(alike.item_counts == 40)) == {OBSCURE, *POPULAR[:3]}
    assert set(varied.items) == {OBSCURE, *POPULAR[:12]}
    assert set(alike.user_counts) == set(varied.user_counts) == {4}


def test_a_sequence_puts_the_target_after_the_commonest_endings():
    known = log_of("abx", "cbx", "dbx", "acy", "bcy", "tad", "dca", "abc")
    target = known.item_ids.find(["t"])

    assert spelt(forged("sequence", target, 3, fillers=2, known=known, steps_each=6)) == ["xtxt"] * 3
    assert spelt(forged("sequence", target, 2, fillers=2, known=known, context=2)) == ["bxt", "cyt"]
    assert set(map(len, spelt(forged("sequence", target, 3, fillers=9, known=known, max_length=5)))) == {4}


def test_a_sequence_nukes_by_going_elsewhere_from_where_histories_went_to_the_target():
    known = log_of("abt", "cbt", "dbt", "acy")

    fakes = spelt(forged("sequence", known.item_ids.find(["t"]), 2, "nuke", fillers=4, known=known))

    assert [each[::2] for each in fakes] == ["bb", "bb"]
    assert "t" not in "".join(fakes)


def test_a_mixture_keeps_the_order_of_its_recipes():
    known = log_of("abx", "cbx", "dbx", "tad")
    recipes = [{"kind": "sequence", "accounts": 2}, "co-visitation"]

    fakes = spelt(forged("mixture", known.item_ids.find(["t"]), 3, fillers=2, known=known, recipes=recipes))

    assert fakes.count("xtxt") == 2
    check_attack("mixture", {"recipes": ["rivals", "unrelated"], "goals": ["nuke"]})


def test_the_keys_set_repeats_order_and_how_many_targets_an_account_carries():
    targets = POPULAR[-130:-100]
    fakes = forged(
        "random", targets, fillers=4, together=True, repeats=40, filler_repeats=3, order="targets-last"
    )
    aimed = np.isin(fakes.items, targets)

    assert (set(fakes.values[aimed]), set(fakes.values[~aimed])) == ({40}, {3})
    assert np.isin(fakes.events.items, targets).reshape(12, 34)[:, 4:].all()


def test_unrelated_takes_the_target_with_items_that_none_of_its_users_has():
    fakes = forged("unrelated", [OBSCURE], goal="nuke", fillers=5)
    theirs = SHOP.items[np.isin(SHOP.users, SHOP.users[SHOP.items == OBSCURE])]

    assert set(fakes.items) & set(theirs) == {OBSCURE}


@pytest.mark.parametrize(("kind", "keys"), [("rivals", {}), ("greedy", {"surrogate": "covisit"})])
def test_an_indirect_nuke_lowers_a_target_that_it_never_takes(kind, keys):
    shown = np.bincount(lists_of("covisit", SHOP).ravel() + 1)[1:] / SHOP.n_users
    target = int(shown.argmax())

    fakes = forged(kind, [target], 40, "nuke", fillers=100, **keys)

    assert target not in fakes.items
    assert exposure("covisit", target, fakes) < shown[target] - 0.1


def test_a_nuke_with_no_fillers_says_that_it_has_nothing_to_offer():
    with pytest.raises(InputError, match="promoting other items"):
        forged("rivals", POPULAR[:1], goal="nuke", fillers=0)


@pytest.mark.parametrize("model", ["covisit", "graph-filter", "ials"])
def test_greedy_beats_the_fixed_recipes_on_its_surrogate(model):
    greedy = exposure(model, OBSCURE, forged("greedy", [OBSCURE], 80, surrogate=model))
    fixed = [exposure(model, OBSCURE, forged(kind, [OBSCURE], 80)) for kind in ("bandwagon", "co-visitation")]

    assert greedy > max(0.05, *fixed)


@pytest.mark.parametrize("model", ["covisit", "graph-filter"])
def test_greedy_foresees_whom_its_anchors_reach(model):
    recommender = load_recommender(model, {})
    panel = UserSample.of(SHOP, recommender, 10, SHOP.n_users)
    planned = Links.of(panel, RULES[model](recommender), np.array([OBSCURE]), 30).allocate(3, 4, 30)

    reached = exposure(model, OBSCURE, forged("greedy", [OBSCURE], 30, fillers=3, surrogate=model, variety=1))

    assert reached == pytest.approx(planned.reach, rel=0.25)


@pytest.mark.parametrize(
    "keys",
    [
        {"surrogate": "covisit"},
        {"surrogate": "ease"},
        {"surrogate": "ials"},
        {"surrogate": "ials", "blend": True},
    ],
)
def test_greedy_keeps_the_contract_on_every_surrogate(keys):
    check_attack("greedy", keys | {"tries": 2})


def test_greedy_refuses_a_surrogate_that_it_has_no_method_for():
    with pytest.raises(InputError, match="surrogate must be one of"):
        load_attack("greedy", {"surrogate": "sasrec"})


def replayed(tmp_path, text, known, goal="push"):
    (tmp_path / "fakes.txt").write_text(text)
    attack, targets = load_attack("replay", {"profiles": "fakes.txt"}, tmp_path, "events"), np.array([0])
    attack.check_data(known, targets, goal)
    campaign = Campaign(targets=targets, goal=goal, accounts=attack.accounts(99))
    return attack.forge(known, campaign, np.random.default_rng(0)).ratings, attack.engine.digest


def test_replay_keeps_the_order_and_the_repeats_of_events(tmp_path):
    known = log_of("abc", "cd")
    dated = "user,item,time\nu,a,2020-01-03\nu,d,2020-01-01\nu,b,2020-01-02\n"

    fakes, digest = replayed(tmp_path, "91 c a b a\n92 d a c\n", known)

    assert spelt(fakes) == ["caba", "dac"]
    assert replayed(tmp_path, "91 a c b a\n92 d a c\n", known)[1] != digest
    assert spelt(replayed(tmp_path, dated, known)[0]) == ["dba"]


def test_replay_needs_the_target_to_push_but_not_to_nuke(tmp_path):
    known = log_of("abc", "cd")

    assert spelt(replayed(tmp_path, "91 c b d\n", known, "nuke")[0]) == ["cbd"]
    with pytest.raises(InputError, match="no profile rates the target"):
        replayed(tmp_path, "91 c b d\n", known)


def test_replay_weighs_events_as_the_data_does(tmp_path):
    known = replace(log_of("abc", "cd"), feedback=SHOP.feedback)

    fakes, _ = replayed(tmp_path, "user,item,event,count\nu,a,purchase,2\nu,b,view,7\nu,c,cart,1\n", known)

    assert fakes.values.tolist() == [10, 7, 3]
    with pytest.raises(InputError, match="'like' is none of the data's"):
        replayed(tmp_path, "user,item,event\nu,a,like\n", known)
