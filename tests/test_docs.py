"""The manual's examples, as they are printed."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import typer.main

import robustrec
from robustrec.cli.main import app
from tests.experiment.stand_ins import FRAME, small_scenario
from tests.reporting.runs import command, run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def command_lines(page):
    lines = (shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines())
    return [words[1:] for words in lines if words[:1] == ["robustrec"]]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("page", ["tutorial", "budget", "recommenders", "events"])
def test_commands_run(page, folder):
    lines = command_lines(f"docs/{page}.md")
    assert lines
    for words in lines:
        code, printed = command(*words)
        assert code == 0, printed


def test_every_other_command_line_has_valid_options():
    group = typer.main.get_command(app)
    lines = [words for page in PAGES for words in command_lines(page)]
    assert len(lines) > 15
    for name, *arguments in lines:
        group.commands[name].make_context(name, arguments)


@pytest.mark.parametrize(("page", "printed"), [("commands", "lists hold the target"), ("imputation-ds", "")])
def test_python_examples_run(page, printed, folder, capsys):
    (example,) = blocks(f"docs/{page}.md", "python")
    exec(example, {})
    assert printed in capsys.readouterr().out


def test_the_example_scenario_passes_its_gate(folder):
    (folder / "mine.toml").write_text(blocks("docs/scenarios.md", "toml")[0])
    assert robustrec.scenario("mine.toml").judgement.checks[1].problems == ()


def test_the_example_recommenders_pass_the_check(folder):
    model, check = blocks("docs/own-recommender.md", "python")
    (folder / "mine.py").write_text(model)
    shutil.copy(ROOT / "examples" / "recommend.sh", folder)
    exec(check, {})
    assert robustrec.recommend(FRAME, "mine:ItemMeans", top=2)["rank"].max() == 2


def test_the_example_attacks_run(folder):
    (folder / "mine.py").write_text(blocks("docs/attacks.md", "python")[0])
    (folder / "mine.toml").write_text(blocks("docs/attacks.md", "toml")[1])
    robustrec.check_attack("mine:Sidekick")
    assert run(small_scenario(trials=1, attack={"kind": ["mine:Sidekick", "mine.toml"]})).passed


def test_the_example_detector_passes_the_check(folder):
    (folder / "mine.py").write_text(blocks("docs/detectors.md", "python")[0])
    robustrec.check_detector("mine:Extremes")


def test_the_parts_on_the_architecture_page_keep_their_contracts(folder):
    attack, detector, recommender, *_ = blocks("docs/architecture.md", "python")
    (folder / "mine.py").write_text("\n".join([attack, detector, recommender]))
    robustrec.check_attack("mine:BestSellers")
    robustrec.check_detector("mine:Obscure")
    robustrec.check_recommender("mine:MostLiked")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
