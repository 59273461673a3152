"""The section on how the detectors did."""

from robustrec.reporting.assessment.figures import NO_ATTACK, Figures, figure, grouped, most_false_alarms
from robustrec.reporting.document import Block, Cell, Chart, Panel, Section, Table, Text, words
from robustrec.reporting.render.charts import in_batches, share_axis
from robustrec.reporting.sections.quality import spread
from robustrec.reporting.text import item_name, listed, percent
from robustrec.results.columns import AttackKey
from robustrec.results.schema import Screening

_INTRO = (
    "Recall is the share of the fakes that were flagged, and precision the share of the flagged that were "
    "fake. False alarms are genuine accounts that were flagged. Counts add up the trials. A campaign tends "
    "to be caught or missed whole, so the chart and two columns show the worst trial alone. A trial in which "
    "nothing was flagged has no precision. Recall, precision and the rate are means over the trials."
)
_SEARCHED = "For auto, the attack that won against each recommender counts as a trial."


def detection(view: Figures) -> Section:
    trials = grouped(view.results.screenings, lambda each: (each.detector, each.attack_key))
    rows = [_row(view, detector, attack, each) for (detector, attack), each in trials.items()]
    rows.sort(key=lambda row: -1 if row[4].order is None else row[4].order)
    columns = ["Detector", "Attack", "Fakes", "Caught", "Recall", "In the worst trial", "Precision"]
    columns += ["False alarms", "Their rate", "Worst rate"]
    table = [Table("At the detector's own threshold, the lowest recall first", columns, rows, labels=2)]
    intro = f"{_INTRO} {_SEARCHED}" if view.searches else _INTRO
    return Section("Detection", [Text(intro), *_curves(view), *(table if rows else []), *_audits(view)])


def _row(view: Figures, detector: str | None, attack: AttackKey, trials: list[Screening]) -> list[Cell]:
    def share(metric: str) -> Cell:
        return figure(view.get(metric, attack=attack, detector=detector), percent)

    caught, fakes, alarms, genuine = (
        sum(getattr(each, key) for each in trials) for key in ("caught", "fakes", "false_alarms", "genuine")
    )
    worst = min(trials, key=lambda each: each.caught / max(each.fakes, 1))
    worst_rate = most_false_alarms(trials)
    return [
        *words(detector, "none" if attack == NO_ATTACK else attack.label),
        Cell(f"{attack.accounts or 0:,}", order=attack.accounts or 0),
        Cell(f"{caught:,}", f"of {fakes:,}", caught),
        share("detection-recall"),
        Cell(f"{worst.caught:,}", f"of {worst.fakes:,}", worst.caught),
        share("detection-precision"),
        Cell(f"{alarms:,}", f"of {genuine:,}", alarms),
        share("false-positive-rate"),
        Cell(percent(worst_rate), order=worst_rate),
    ]


def _curves(view: Figures) -> list[Block]:
    scored = [each for each in view.results.screenings if each.precisions]
    hardest = {
        case: spread(min(trials, key=lambda each: each.average_precision or 0).precisions)
        for case, trials in grouped(scored, lambda each: (each.detector, each.attack)).items()
    }
    charts: list[Block] = []
    for attacks in in_batches(list(dict.fromkeys(str(each.attack) for each in scored))):
        panels = [
            Panel(
                detector,
                share_axis("Recall"),
                share_axis("Precision"),
                [hardest.get((detector, attack), []) for attack in attacks],
                "curves",
            )
            for detector in view.detectors
        ]
        charts.append(
            Chart(
                "Precision against recall as the threshold falls, in each attack's worst trial",
                attacks,
                panels,
            )
        )
    return charts


def _audits(view: Figures) -> list[Block]:
    rows = [
        words(
            audit.detector,
            f"{audit.flagged:,} of {view.results.data.users:,}",
            listed(f"{each.goal} {item_name(each.item, each.title)}" for each in audit.items) or "none",
        )
        for audit in view.results.audits
    ]
    columns = ["Detector", "Accounts flagged", "Suspected campaigns"]
    return [Table("In the untouched file", columns, rows, labels=3)] if rows else []
