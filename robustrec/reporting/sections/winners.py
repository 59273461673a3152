"""The attacks that `auto` found: what each one is, and how to make it again."""

from itertools import zip_longest

from robustrec.reporting.assessment.figures import grouped
from robustrec.reporting.assessment.outcomes import Outcome
from robustrec.reporting.assessment.verdicts import Assessment
from robustrec.reporting.document import Block, Cell, Section, Table, Text, words
from robustrec.reporting.sections.appendix import spelt_settings
from robustrec.reporting.text import percent, shortened
from robustrec.results.schema import Winner

_INTRO = (
    "For each recommender, defence, goal and size, the attack that moved one item most, measured again with "
    "fresh fakes. The typical target is the median of those that were tried. Noise is how far training again "
    "on clean data moved an item as popular. Each file is a scenario in the output folder that replays its "
    "attack. The cheapest attack that sets a price comes first for each recommender and defence."
)


def explained(winner: Winner, before: Winner | None = None) -> str:
    """Sentences for page one. They do not repeat what was said of the winner `before`."""
    recipe = "the same" if before and _recipe(before) == _recipe(winner) else _recipe(winner)
    knows = "" if before and before.knows == winner.knows else attacker_knows(winner.knows)
    replay = f"To replay it, run the scenario {winner.file}." if winner.file else ""
    return " ".join(filter(None, [f"The attack is {recipe}.", knows, replay]))


def _recipe(winner: Winner) -> str:
    settings = _settings(winner)
    return f"{winner.keys.get('kind')} {winner.goal}" + (f" ({settings})" if settings else "")


def attacker_knows(knows: object) -> str:
    text = str(knows or "").rstrip(".")
    return f"The attacker must know: {text[0].lower()}{text[1:]}." if text else ""


def _settings(winner: Winner) -> str:
    shown_elsewhere = ("kind", "name", "goal", "size", "targets", "max_length")
    return shortened(spelt_settings(winner.keys, shown_elsewhere), 160)


def winner_section(view: Assessment) -> list[Section]:
    found = sorted(
        (each for each in view.outcomes if each.winner),
        key=lambda each: (not each.sets_a_price, each.accounts),
    )
    # Each case's cheapest comes before the second cheapest of any, as the PDF prints only the first rows.
    turns = zip_longest(*grouped(found, lambda each: (each.recommender, each.target.detector)).values())
    rows = [_row(view, each, each.winner) for turn in turns for each in turn if each and each.winner]
    columns = ["Recommender", "Detector", "Attack", "Replay file", "Target", "Accounts", "Exposure"]
    needs = [
        words(*pair) for pair in dict.fromkeys((w.keys.get("kind"), w.knows) for w in view.results.winners)
    ]
    blocks: list[Block] = [
        Text(_INTRO),
        Table("", columns, rows, labels=5),
        Table("What the attacker must know", ["Attack", "Knowledge"], needs, labels=2),
    ]
    return [Section("The attacks that the search found", blocks)] if rows else []


def _row(view: Assessment, outcome: Outcome, winner: Winner) -> list[Cell]:
    about = [shortened(winner.title, 40), "the typical target" if winner.typical else ""]
    noise = "" if winner.noise is None else f"; noise {percent(winner.noise)}"
    return [
        *words(view.name(outcome.recommender), winner.detector or "none"),
        Cell(f"{winner.keys.get('kind')} {winner.goal}", _settings(winner)),
        Cell("", winner.file),
        Cell(shortened(winner.item), "; ".join(filter(None, about))),
        Cell(
            f"{winner.used:,}",
            f"of {winner.accounts:,}" if winner.used < (winner.accounts or 0) else "",
            winner.used,
        ),
        Cell(percent(winner.exposure), f"from {percent(winner.clean)}{noise}", outcome.change),
    ]
