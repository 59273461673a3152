"""Page one of a scenario's report: the worst finding, the verdicts, and what to do."""

from robustrec.reporting.advice import actions, limits
from robustrec.reporting.document import Block, Bullets, Callout, Cell, Table, Tiles
from robustrec.reporting.figures import Contender, defence_name
from robustrec.reporting.outcomes import Harm, Outcome
from robustrec.reporting.text import counted, item_name, percent
from robustrec.reporting.verdicts import TONES, Assessment

MOST_VERDICTS = 8


def front_page(view: Assessment) -> list[Block]:
    shown = sorted(view.contenders, key=lambda who: _urgency(view, who))[:MOST_VERDICTS]
    defences = list(dict.fromkeys([None, view.best_detector]))
    partial = len(shown) < len(view.contenders) or len(defences) < len(view.defences)
    note = "These are the gravest verdicts, with the best detector. The report lists all." if partial else ""
    return [
        _finding(view),
        *_tiles(view),
        verdict_table(view, shown, defences, note),
        Bullets("What to do", actions(view), numbered=True),
        Bullets("What this does not show", limits(view)),
    ]


def verdict_table(
    view: Assessment, shown: list[Contender], defences: list[str | None], note: str = ""
) -> Table:
    rows = [
        [
            Cell(view.name(who), "yours" if who.recommender in view.own else ""),
            *(view.verdict(who, detector).cell for detector in defences),
        ]
        for who in shown
    ]
    columns = ["Recommender", *map(defence_name, defences)]
    return Table("Verdicts", columns, rows, labels=len(columns), note=note)


def _urgency(view: Assessment, who: Contender) -> tuple[bool, int, float]:
    verdict = view.verdict(who, None)
    return (
        who.recommender not in view.own,
        -verdict.gravity,
        -(verdict.worst.sign.size if verdict.worst else 0),
    )


def _finding(view: Assessment) -> Callout:
    worst = view.worst(None)
    if worst is None:
        return Callout("No attack could be measured", ["This run says nothing about safety."], "unknown")
    verdicts = [view.verdict(who, None) for who in view.contenders]
    gravest = max(verdicts, key=lambda each: each.gravity)
    count = sum(each.label == gravest.label for each in verdicts)
    share = "each" if count == len(verdicts) else count
    whom = f"{share} of the {len(verdicts)} recommenders" if verdicts[1:] else "the recommender"
    title = {
        "Vulnerable": f"Fake accounts can bend {whom}",
        "At risk": f"Fake accounts can move {whom} a little",
        "Held": "The attacks that were tried did little",
    }.get(gravest.label, "The attacks did little, but the test cannot show safety")
    lines = [_deed(view, worst)]
    if not worst.sign.names_item:
        item, before = item_name(worst.target.item, worst.target.title), percent(worst.target.clean)
        lines[0] += f" Among all users, {item} moved most: from {before} to {percent(worst.after)}."
    if detector := view.best_detector:
        lines[0] += " " + _sanitising(view, worst, detector)
        left = view.worst(detector)
        if left and left.sign.harm and not _differs(left, worst):
            lines.append("Sanitising did not stop this attack.")
        elif left and left.sign.harm:
            lines.append(f"Sanitising did not stop everything. {_deed(view, left, ' still')}")
    return Callout(title, lines, TONES[gravest.label])


def _differs(one: Outcome, other: Outcome) -> bool:
    first, second = ((each.who, each.assault, each.target.item, each.target.trial) for each in (one, other))
    return first != second or not (one.sign.names_item and other.sign.names_item)


def _deed(view: Assessment, outcome: Outcome, still: str = "") -> str:
    accounts = outcome.assault.accounts or 0
    share = percent(accounts / max(view.results.data.users, 1))
    return (
        f"Against “{view.name(outcome.who)}”, {counted(accounts, 'fake account')} ({share} of users, "
        f"{outcome.assault.name}){still} {outcome.sign.deed}."
    )


def _sanitising(view: Assessment, worst: Outcome, detector: str) -> str:
    left = worst.target.sanitised.get(detector)
    if left is None:
        return f"Sanitising by {detector} failed to run."
    alarms = view.get("false-positive-rate", assault=worst.assault, detector=detector).value
    same = (each for each in view.faced(worst.who, detector) if each.assault == worst.assault)
    sign = next(same, worst).sign
    remains = f"{percent(left)} of users were shown it"
    if not worst.sign.names_item:
        remains = f"the worst case was {sign.figure} {sign.meaning}"
    cost = f"removed {percent(alarms)} of genuine accounts"
    for metric in (f"precision@{view.top}", f"list-recall@{view.top}"):
        loss = view.get(f"deterioration:{metric}", worst.who, worst.assault, detector).value
        if loss is not None:
            change = f"{percent(abs(loss))} {'below' if loss > 0 else 'above'}" if loss else "at"
            cost += f" and left list quality ({metric}) {change} its clean level"
            break
    return f"After sanitising by {detector}, {remains}; that {cost}."


def _tiles(view: Assessment) -> list[Block]:
    worst, detector = view.worst(None), view.best_detector
    if worst is None:
        return []
    tiles = [(worst.sign.figure, f"{worst.sign.meaning}, at worst, undefended")]
    harmful = [each for each in view.outcomes if each.sign.harm == Harm.MUCH and not each.target.detector]
    if harmful:
        fewest = min(each.assault.accounts or 0 for each in harmful)
        tiles.append((f"{fewest:,}", "fake accounts were enough; fewer may be"))
    if detector and not view.unmeasured(detector) and (left := view.worst(detector)):
        tiles.append((left.sign.figure, f"{left.sign.meaning}, at worst, after sanitising"))
        tiles.append((percent(view.false_alarms(detector)), "of genuine accounts removed, at most"))
    return [Tiles(tiles)]
