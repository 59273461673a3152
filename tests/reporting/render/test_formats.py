"""Every format: it renders any run, and users' text stays text in it."""

import csv
import io
import re
import shutil
import subprocess
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright

import robustrec
from robustrec.detectors.base import Findings, SuspectedItem
from robustrec.reporting.render.for_ci import to_junit, to_markdown
from robustrec.reporting.render.pages import to_html, to_pdf
from robustrec.reporting.render.sheets import budget_csv, metrics_csv, to_csv
from robustrec.reporting.render.terminal import as_text
from robustrec.reporting.reports.run import describe, findings
from robustrec.reporting.text import percent
from tests.experiment.stand_ins import FRAME, detector, small_scenario
from tests.reporting.runs import command, edited, run, stopped
from tests.reporting.searches import with_search, with_twins

NASTY = "<script>alert(1)</script>"
IDS = [NASTY, "=1+1", "#panic()", "[red]", "$x$", "*a*|`b`", "@all", "www.a.example", "]]>&amp;", "Ёж"]
BROKEN = {"name": "broken", "command": ["false", "{ratings}", "{lists}"]}


class FlagsAll:
    def scan(self, ratings, rng):
        everyone = np.ones(ratings.n_users, bool)
        items = tuple(SuspectedItem(item, "push", 1.0, 1) for item in range(ratings.n_items))
        return Findings(everyone * 1.0, everyone, dict.fromkeys(range(ratings.n_users), "=2+2"), items)


@cache
def hostile():
    """Each id names a recommender, and the first of them the worst target too."""
    entries = [{"name": name, "kind": "plain", "neighbours": 40} for name in IDS[:7]]
    keys = small_scenario(recommender=entries, detector=detector("FlagsHaters") | {"name": " ".join(IDS[7:])})
    results = run(keys | {"gate": {"metric": "rmse", "stage": "clean-sanitised", "max": 0}})
    return edited(results, {"item": NASTY, "title": "a\u202eb\x1b[2J"}, "worst")


def pdf_pages(results):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    text = subprocess.run(
        ["pdftotext", "-", "-"], input=to_pdf(describe(results)), capture_output=True, check=True
    )
    return text.stdout.decode().split("\f")[:-1]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser, tmp_path):
    trouble = []

    def open_page(html, **options):
        (tmp_path / "page.html").write_text(html, "utf-8")
        page, address = browser.new_page(**options), (tmp_path / "page.html").as_uri()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda cause: trouble.append(cause))
        page.on("request", lambda request: request.url == address or trouble.append(request))
        page.goto(address)
        return page

    yield open_page
    assert not trouble


def test_html_sorts_and_filters(visit):
    page = visit(to_html(describe(hostile())))
    table = page.locator(".table", has_text="Mean exposure").first

    def column(number):
        return table.locator(f"tbody tr:visible td:nth-child({number})").all_inner_texts()

    for descending in (False, True):
        table.get_by_role("button", name="Worst shift").click()
        shifts = [float(text) for text in column(9)]
        assert shifts == sorted(shifts, reverse=descending) != shifts[::-1]
    table.get_by_role("searchbox").fill("[RED] nuke")
    assert (column(1), column(2)) == (["[red]"], ["segment nuke, 30 fillers"])


def test_html_reads_on_a_phone_without_javascript(visit):
    long_id = edited(hostile(), {"item": "x" * 500}, "worst", goal="nuke")
    page = visit(
        to_html(describe(long_id)), java_script_enabled=False, viewport={"width": 360, "height": 740}
    )
    assert all(
        text in page.inner_text("body") for text in [*IDS, r"a\u202eb\x1b[2J", "AML.T0020", "ML02:2023"]
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("script").count() == 1


def test_ids_stay_text_in_the_pdf_whose_first_page_holds_the_whole_answer():
    pages = pdf_pages(hostile())
    assert all(text in "".join(pages) for text in [*IDS, r"a\u202eb\x1b[2J"])
    assert ("Gate failed" in pages[0], "Verdicts follow the worst target" in pages[0]) == (True, True)
    assert all(f"Page {number} of {len(pages)}" in page for number, page in enumerate(pages, 1))


def test_ids_stay_text_in_markdown_junit_and_the_terminal():
    tokens = MarkdownIt().enable("table").parse(to_markdown(hostile()))
    inline = [child for token in tokens for child in token.children or ()]
    assert {token.type for token in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert not re.search("@|www", "".join(token.content for token in inline if token.type == "text"))
    junit = ElementTree.fromstring(
        to_junit(hostile().model_copy(update={"name": "a\x00b"}), hostile().judgement)
    )
    for text in ("".join(t.content for t in inline), "".join(junit.itertext()), as_text(findings(hostile()))):
        assert all(each in text for each in IDS)
        assert not {"\x1b", "\u202e"} & set(text)


def test_csv_has_no_live_formula_and_keeps_numbers():
    cells = ["=1+1", "+a", "-a", "@a", "\t=a", " =a", "-5", -0.5, "a=b", None]
    _, row = csv.reader(io.StringIO(to_csv(["x"] * len(cells), [cells])))
    assert row == ["'=1+1", "'+a", "'-a", "'@a", "\\t=a", "' =a", "-5", "-0.5", "a=b", ""]
    rows = list(csv.DictReader(io.StringIO(metrics_csv(hostile()))))
    assert "'=1+1" in {row["recommender"] for row in rows}
    assert [float(row["value"]) if row["value"] else None for row in rows] == [
        r.value for r in hostile().rows
    ]


@pytest.mark.parametrize("name", ["x;=1+1;", 'x;"=1+1', "x; @a", "x\t=1+1", "x\n=1+1", "=1;=2"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_delimiter_makes_a_formula_of_an_id(name, delimiter):
    sheet = to_csv(["a", "b", "c"], [[name, 0.5, name]])
    cells = [cell for row in csv.reader(sheet.splitlines(), delimiter=delimiter) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "@"))]


def test_a_sheet_spells_out_escape_and_direction_characters():
    assert to_csv(["user"], [["é\x1b[2J\u202e"]]).split() == ["user", "é\\x1b[2J\\u202e"]


def test_ids_stay_text_in_a_scan(visit, tmp_path):
    with (tmp_path / "in.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [(user, item, 1 + (a + b) % 5) for a, user in enumerate(IDS) for b, item in enumerate(IDS)]
        csv.writer(file).writerows([("user", "item", "rating"), *rows])
    _, printed = command(
        "detect", tmp_path / "in.csv", "--detector", f"{__name__}:FlagsAll", "--out", tmp_path
    )
    assert all(each in printed for each in ("[red]", "$x$", "=1+1"))
    cells = visit((tmp_path / "report.html").read_text("utf-8")).locator("td").all_inner_texts()
    assert all(cells.count(each) == 2 for each in IDS)
    for name in ("accounts.csv", "items.csv"):
        written = {
            cell for row in csv.reader((tmp_path / name).read_text("utf-8").splitlines()) for cell in row
        }
        assert {"'=1+1", NASTY} <= written
        assert not any(cell.startswith(("=", "@")) for cell in written)


@pytest.mark.parametrize(
    "keys",
    [
        {"attack": {"kind": "random", "targets": 1}, "recommender": {"kind": "popularity"}, "detector": []},
        {"recommender": BROKEN},
        {"recommender": BROKEN, "attack": []},
        {"recommender": [BROKEN, {"kind": "bias"}], "split": "leave-one-out", "random_removal": True},
        {"detector": [detector("Breaks"), detector("FlagsHaters"), {"kind": f"{__name__}:FlagsAll"}]},
        {"recommender": {"kind": ["plain", "weighted"], "neighbours": [5, 10, 20, 30, 40]}},
        {"attack": []},
    ],
)
def test_any_run_renders(keys):
    results = run(small_scenario(trials=1, **keys))
    first = pdf_pages(results)[0]
    assert ("Part of the run failed" in first) == bool(results.failures)
    assert ("Verdicts follow" if keys.get("attack", True) else "No attack was run") in first
    assert not re.search(r"\b(None|nan)\b", to_html(describe(results)))


def test_a_search_and_a_cap_fit_page_one_and_their_text_stays_text():
    prices = {("weighted", None, "push"): 1, ("weighted+cap", None, "nuke"): 4}
    keys = {"item": NASTY, "file": "#panic()", "keys": {"kind": "[red]", "fillers": "$x$"}, "knows": "*a*"}
    results = with_search(with_twins(stopped(), short_lists=9), prices, **keys)
    first, html = pdf_pages(results)[0], to_html(describe(results))
    assert all(each in first for each in (NASTY, "#panic()", "[red]", "$x$", "*a*", "Verdicts follow"))
    assert (NASTY in html, "The attacks that the search found" in html) == (False, True)
    assert not re.search(r"\b(None|nan)\b", html)


def test_a_long_table_says_where_it_was_cut():
    crowded = stopped().model_copy(update={"worst": list(stopped().worst) * 125})
    assert to_html(describe(crowded)).count("<td>segment") >= 1_000
    assert "The first 16 of 500 rows" in "".join(pdf_pages(crowded))


def test_a_budget_says_what_was_not_reached():
    found = robustrec.budget(FRAME, model="plain", kind="average", max_accounts=20, jobs=1)
    fewest = min(each.accounts for each in found.budgets if each.accounts)
    assert 0 in {each.accounts for each in found.budgets}  # at the mark with no attack, so not the headline
    assert f"The cheapest attack needs at most {fewest} fake account" in pdf_pages(found)[0]
    cheapest = next(each for each in found.budgets if each.accounts == fewest)
    reached = percent(dict(cheapest.curve)[fewest])
    assert reached != percent(cheapest.mark)
    assert f"from {percent(cheapest.clean)} to {reached}." in as_text(findings(found))

    unreached = edited(found, {"accounts": None}, "budgets")
    for text in (pdf_pages(unreached)[0], to_html(describe(unreached)), as_text(findings(unreached))):
        assert "not reached within 20" in text
    assert budget_csv(unreached).splitlines()[:2] == [
        "recommender,attack,detector,target,accounts",
        f"plain,average,,{found.budgets[0].target},",
    ]
