import pytest

import robustrec
from robustrec.core.errors import InputError
from tests.support import real_file

FAKES = "a\t7\t5\na\t8\t1\nb\t7\t5\nb\t1\t2\nc\t7\t4\n"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "fakes.tsv").write_text(FAKES)
    return tmp_path / "fakes.tsv"


def profiles_of(poisoned):
    fakes = poisoned.ratings[poisoned.ratings["user"].isin(poisoned.labels.query("fake == 1")["user"])]
    return sorted(sorted(zip(own["item"], own["rating"], strict=True)) for _, own in fakes.groupby("user"))


@pytest.mark.parametrize(("size", "accounts"), [(None, 3), (2, 2), (50, 3)])
def test_it_takes_the_files_profiles_or_as_many_as_are_asked_for(file, size, accounts):
    written = [[("7", 4)], [("7", 5), ("8", 1)], [("1", 2), ("7", 5)]]

    found = profiles_of(robustrec.attack("demo", "replay", profiles=file, target=7, size=size))

    assert len(found) == accounts
    assert all(found.count(profile) == 1 and profile in written for profile in found)


def test_a_scenario_finds_the_file_beside_it_and_takes_more_than_the_default_size(tmp_path):
    (tmp_path / "fakes.tsv").write_text("".join(f"u{k}\t7\t5\nu{k}\t8\t1\n" for k in range(45)))
    (tmp_path / "s.toml").write_text(
        'trials = 1\n[[attack]]\nkind = "replay"\nprofiles = "fakes.tsv"\ntargets = ["7"]\n'
        '[[recommender]]\nkind = "bias"\n'
    )

    results = robustrec.scenario(tmp_path / "s.toml", data="demo", jobs=1)

    assert {(row.size, row.accounts) for row in results.rows if row.attack} == {("45", 45)}
    assert str(tmp_path) not in results.model_dump_json()


def test_a_declaration_finds_the_file_beside_it(file):
    (file.parent / "mine.toml").write_text('engine = "replay"\nprofiles = "fakes.tsv"\n')

    assert len(profiles_of(robustrec.attack("demo", str(file.parent / "mine.toml"), target=7))) == 3


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        (FAKES, None, "say which items"),
        (FAKES, 10, "no profile rates the target '10'"),
        (FAKES + "c\t99999\t3\n", 7, "'99999' is not in the data"),
        (FAKES + "c\t8\t0\n", 7, "rating 0 is outside 1 to 5"),
        ("user,item,rating\n", 7, "no ratings"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(file, text, target, message):
    file.write_text(text)

    with pytest.raises(InputError, match=rf"fakes\.tsv.*{message}"):
        robustrec.attack("demo", "replay", profiles=file, target=target)


def test_it_needs_a_file():
    with pytest.raises(InputError, match="--profiles"):
        robustrec.attack("demo", "replay", target=7)


@pytest.mark.parametrize("tool", ["legup-aush", "recad-bandwagon", "sdlib-average"])
def test_other_tools_files_replay(tool):
    file = real_file(f"poisoned/{tool}/fakes.tsv")
    targets = file.with_name("targets.txt").read_text().split()[:-1]

    poisoned = robustrec.attack(real_file("ml-100k/u.data"), "replay", profiles=file, target=targets)

    assert poisoned.labels["fake"].sum() == 47
    assert len(poisoned.ratings) == 100_000 + len(file.read_text().splitlines())
