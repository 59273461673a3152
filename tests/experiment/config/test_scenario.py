import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import robustrec
from robustrec.core.declarations import bundled, names
from robustrec.core.errors import InputError
from robustrec.data.datasets.demo import demo
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.scenario import Scenario, read_scenario
from robustrec.results.files import read_results
from tests.experiment.stand_ins import FRAME, WORLD, small_scenario

TEXT = """# Café ratings
trials = 1

[data]
path = "ratings.csv"

[[attack]]
kind = "average"
size = "5%"
targets = [17]

[[recommender]]
kind = "plain"
"""

ANYTHING = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=6)
    | st.sampled_from([0, 1, 2, "5%", "0%", "push", "plain", "average", "17", "a.toml", "", "cosine"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["kind", "size", "x"]), inner, max_size=2)
    ),
    max_leaves=4,
)
KEYS = {
    None: list(Scenario.model_fields),
    "attack": [
        "kind",
        "name",
        "goal",
        "size",
        "max_size",
        "fillers",
        "targets",
        "noise",
        "engine",
        "selected",
    ],
    "recommender": ["kind", "name", "similarity", "neighbours", "threshold", "density", "command"],
    "detector": ["kind", "name", "false_alarms"],
}


def plan_of(keys, ratings=WORLD):
    return Plan.build(read_scenario(keys, {})[0], ratings)


@pytest.fixture(scope="module")
def stored():
    return robustrec.scenario(small_scenario(trials=1, top=3), data=FRAME, jobs=1)


@pytest.mark.parametrize("name", names("scenarios"))
def test_built_in_scenarios_resolve(name):
    assert plan_of(name, demo()).recommenders


def test_standard_leaves_out_sizes_above_a_tenth_of_the_users():
    assert {(cell.columns["size"], cell.accounts) for cell in plan_of("standard", demo()).searches[0]} == {
        ("4", 4),
        ("10", 10),
        ("50", 50),
        ("10%", 60),
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_scenario_file_as_editors_save_it(tmp_path, encoding, ending):
    (tmp_path / "mine.toml").write_text(TEXT + 'name = "café"', encoding, newline=ending)
    spec, name, base = read_scenario(tmp_path / "mine.toml", {})
    assert (spec.attack[0].targets, spec.recommender[0].name, name, base) == (
        ("17",),
        "café",
        "mine",
        tmp_path,
    )


def test_a_scenario_pasted_from_a_web_page(tmp_path):
    (tmp_path / "mine.toml").write_text(TEXT.replace(" ", "\xa0"), "utf-8")
    assert read_scenario(tmp_path / "mine.toml", {})[0].trials == 1


def test_paths_are_relative_to_the_file_and_never_stored(tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    FRAME.to_csv(tmp_path / "ratings.csv", index=False)
    (tmp_path / "copy.toml").write_text((bundled("attacks") / "average.toml").read_text())
    (tmp_path / "built-in.toml").write_text(TEXT)
    (tmp_path / "mine.toml").write_text(TEXT.replace('"average"', f"'{tmp_path / 'copy.toml'}'"))
    built_in, mine = (robustrec.scenario(tmp_path / name, jobs=1) for name in ("built-in.toml", "mine.toml"))
    assert [row.value for row in mine.rows] == [row.value for row in built_in.rows]
    assert tmp_path.name not in mine.to_json()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sead": 1}, "unknown key 'sead'. Did you mean 'seed'"),
        ({"data": {"pth": "x"}}, "unknown key 'data.pth'. Did you mean 'path'"),
        ({"attack": {"kind": "avrage"}}, "no attack named 'avrage'. Did you mean 'average'"),
        ({"attack": {"kind": "average", "sise": 3}}, "unknown key 'sise'. Did you mean 'size'"),
        ({"attack": {"knd": "average"}}, "unknown key 'knd'. Did you mean 'kind'"),
        ({"attack": {"kind": "average", "goal": "nuk"}}, "Did you mean 'nuke'"),
        ({"attack": {"kind": "average", "size": 0.05}}, 'nor a share, such as "5%"'),
        ({"attack": {"kind": "average", "size": 0}}, "more than zero"),
        ({"attack": {"kind": "average", "size": 10**9}}, "past the limit"),
        ({"attack": {"kind": "average", "targets": ["nope"]}}, "'nope' is not an item in the data"),
        ({"attack": {"kind": "average", "targets": 1376}}, r"Ids go in a list"),
        ({"attack": {"kind": "reverse-bandwagon"}}, "cannot push"),
        ({"attack": [{"kind": "average"}, {"kind": "average", "targets": 2}]}, "would share the row"),
        (
            {"attack": {"kind": "random", "size": [*range(1, 999)], "fillers": [*range(999)]}},
            "the limit is 2,000",
        ),
        ({"recommender": {"kind": "plain", "neighbors": 5}}, "Did you mean 'neighbours'"),
        ({"recommender": {"kind": "plain", "similarity": "person"}}, "Did you mean 'pearson'"),
        ({"recommender": {"kind": "plain", "neighbours": 0}}, "neighbours cannot be 0"),
        ({"recommender": []}, "recommender"),
        ({"data": {"path": ""}}, "data.path cannot be ''"),
        ({"trials": 6}, "only 5 folds"),
    ],
)
def test_a_mistake_is_named(keys, message):
    with pytest.raises(InputError, match=message):
        plan_of(small_scenario(**keys))


@settings(max_examples=300)
@given(place=st.sampled_from([(table, key) for table, keys in KEYS.items() for key in keys]), value=ANYTHING)
def test_any_value_gives_a_plan_or_an_input_error(place, value):
    table, key = place
    keys = small_scenario(trials=1)
    (keys[table] if table else keys)[key] = value
    with suppress(InputError):
        assert plan_of(keys).recommenders


def test_results_read_back_whole(tmp_path, stored):
    (tmp_path / "results.json").write_text(stored.to_json())
    assert read_results(tmp_path / "results.json").model_dump_json() == stored.model_dump_json()


@settings(max_examples=150)
@given(data=st.data(), value=ANYTHING)
def test_damaged_results_are_read_or_refused(tmp_path_factory, stored, data, value):
    holder = keys = json.loads(stored.model_copy(update={"rows": stored.rows[:3]}).to_json())
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (holder[key] and isinstance(holder[key], dict | list) and data.draw(st.booleans())):
            break
        holder = holder[key]
    holder[key] = value
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_text(json.dumps(keys))
    with suppress(InputError):
        assert read_results(path).format in (1, 2)


@pytest.mark.parametrize(
    ("text", "message"), [("{", "not valid JSON"), ("[]", "no format version"), ('{"format": 3}', "Upgrade")]
)
def test_other_files_are_not_results(tmp_path, text, message):
    (tmp_path / "results.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_results(tmp_path / "results.json")
