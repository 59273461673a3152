"""Which defence to turn on for one recommender, and whether another recommender would do better."""

import shlex
from collections.abc import Iterator
from math import inf

from robustrec.defences.cap.limits import ALLOWANCE
from robustrec.metrics.harm import MOST_FALSE_ALARMS
from robustrec.reporting.assessment.figures import Defence, grouped
from robustrec.reporting.assessment.outcomes import MOSTLY_SERVED, Harm
from robustrec.reporting.assessment.verdicts import Assessment, accounts_of, cheapest
from robustrec.reporting.sections.defences import GOALS, DefenceOption, options_of
from robustrec.reporting.text import counted, decimal, listed, percent
from robustrec.results.columns import AttackKey, RecommenderKey
from robustrec.results.schema import Cap

_MOST_RECALL_LOST = 0.05  # the 2% that `cap = "auto"` allows, and room for chance between splits
_FIRMER = 3  # times the price; a smaller gap comes and goes with the draw of the fakes
# To be worth a change, a recommender must clearly beat a random list, and come near the best that was run.
_TIMES_CHANCE, _SHARE_OF_BEST = 2, 0.5


def recommended(view: Assessment, subject: RecommenderKey) -> DefenceOption:
    """The cap if it helps, and on top of that the best detector if that helps."""
    options = options_of(view, subject, [view.best_detector])
    chosen = next(iter(options.values()))
    capped = options.get(Defence(capped=True))
    if capped and not _against_the_cap(capped, chosen):
        chosen = capped
    screened = options[chosen.defence._replace(detector=view.best_detector)]
    return chosen if _against_the_detector(screened, chosen) else screened


def on_defences(view: Assessment, subject: RecommenderKey) -> Iterator[str]:
    options = options_of(view, subject, [view.best_detector])
    first, chosen = next(iter(options.values())), recommended(view, subject)
    if not first.faced() or subject.name in view.not_learning:
        return
    unscreened = options[chosen.defence._replace(detector=None)]
    if capped := options.get(Defence(capped=True)):
        yield " ".join(_on_the_cap(capped, first, _against_the_cap(capped, first)))
    if view.best_detector:
        yield _on_the_detector(options[chosen.defence._replace(detector=view.best_detector)], unscreened)
    if chosen != first and (left := chosen.price() or cheapest(e for e in chosen.faced() if e.measure.harm)):
        yield (
            f"That does not stop everything: {counted(left.accounts, 'fake account')} ({left.attack.label}) "
            f"still {left.measure.effect}."
        )
    untried = {'the exposure cap (try_cap = "auto")': capped, "a [[detector]]": view.best_detector}
    if missing := [name for name, tried in untried.items() if not tried]:
        yield f"Add {listed(missing)} to the scenario, to measure what a defence wins back."


def _prices(option: DefenceOption) -> tuple[float, ...]:
    """Pushes first. A large change within the noise may be real, so it earns a defence no credit."""
    large = [each for each in option.faced() if each.sets_a_price or each.within_noise]
    return tuple(accounts_of(cheapest(e for e in large if e.attack.goal == goal)) for goal in GOALS)


def _too_costly(option: DefenceOption) -> str | None:
    lost = option.recall_lost or 0
    return f"it lowers list-recall by {percent(lost)}" if lost > _MOST_RECALL_LOST else None


def _against_the_cap(capped: DefenceOption, bare: DefenceOption) -> str | None:
    if capped.cap and not capped.cap.affordable:
        return "no cap was affordable, as none kept lists full at a small cost in recall"
    if reason := capped.flaw or _too_costly(capped):
        return reason
    if capped == bare or (*_prices(capped), capped.proven) > (*_prices(bare), 0):
        return None
    return "it did not raise the accounts that a push needed"


def _on_the_cap(capped: DefenceOption, bare: DefenceOption, objection: str | None) -> Iterator[str]:
    view = capped.view
    cap, name = view.caps[capped.recommender], view.name(capped.subject)
    if objection:
        yield f"The exposure cap is not recommended for “{name}” at cap = {cap.cap:g}: {objection}."
    else:
        keys = {"cap": cap.cap} | ({} if cap.allowance == ALLOWANCE else {"allowance": cap.allowance})
        entry = " and ".join(f"{key} = {value:g}" for key, value in keys.items())
        options = " ".join(f"--{key} {value:g}" for key, value in (keys | {"top": view.top}).items())
        if scale := view.results.data.scale:
            options += f" --scale={scale.low:g}:{scale.high:g}"
        yield (
            f"{'Keep' if capped == bare else 'Turn on'} the exposure cap for “{name}”: {entry} in a "
            f"scenario, or robustrec protect DATA --lists FILE {options} --out DIR in production."
        )
        if cap.chosen:
            yield "Pin that number, which this run chose: the proof holds only for a fixed cap."
    if cap.short_lists:
        yield _short_lists(cap)
    nuke, bare_nuke = capped.price("nuke"), bare.price("nuke")
    if nuke and nuke.accounts < accounts_of(bare_nuke):
        without = f"{bare_nuke.accounts:,} were needed" if bare_nuke else "no nuke succeeded"
        needed = counted(nuke.accounts, "account")
        yield f"A nuke is cheaper with the cap: it took {needed}, and without the cap {without}."
    elif not (objection or capped.faced("nuke")):
        yield "No nuke was tried, and the cap can make one cheaper."
    others = [
        view.name(recommender)
        for recommender, twin in view.twins.items()
        if recommender != capped.subject
        and accounts_of(view.price(twin, None, "nuke")) < accounts_of(view.price(recommender, None, "nuke"))
    ]
    if others:
        yield f"Among the other recommenders, the cap makes a nuke cheaper for {listed(others, most=3)}."


def _short_lists(cap: Cap) -> str:
    remedy = f"; cap = {cap.filling_cap:g} fills them" if cap.filling_cap else ""
    return f"It leaves {counted(cap.short_lists, 'list')} short{remedy}."


def _harmful(option: DefenceOption) -> set[AttackKey]:
    return {each.attack for each in option.faced() if each.has_rows and each.measure.harm}


def _stopped(screened: DefenceOption, unscreened: DefenceOption) -> set[AttackKey]:
    harmless = {e.attack for e in screened.faced() if e.has_rows and not (e.measure.harm or e.within_noise)}
    return _harmful(unscreened) & harmless


def _is_dearer(screened: DefenceOption, unscreened: DefenceOption) -> bool:
    pairs = zip(_prices(screened), _prices(unscreened), strict=True)
    return any(new > old and new >= _FIRMER * old for new, old in pairs)


def _against_the_detector(screened: DefenceOption, unscreened: DefenceOption) -> str | None:
    if reason := screened.flaw or _too_costly(screened):
        return reason
    harmful, stopped = len(_harmful(unscreened)), len(_stopped(screened, unscreened))
    if not harmful:
        return "no attack did harm without it"
    if _is_dearer(screened, unscreened) or 2 * stopped >= harmful:
        return None
    return f"it stopped {stopped or 'none'} of the {counted(harmful, 'attack')} that did harm"


def _on_the_detector(screened: DefenceOption, unscreened: DefenceOption) -> str:
    view, detector = screened.view, str(screened.defence.detector)
    alarms, objection = view.false_alarms(detector) or 0, _against_the_detector(screened, unscreened)
    if alarms > MOST_FALSE_ALARMS:
        suspects = any(each.items for each in view.results.audits if each.detector == detector)
        unless = ", unless those that it suspects prove to be fake" if suspects else ""
        return (
            f"Do not deploy {detector} as set{unless}: in its worst trial it flagged {percent(alarms)} of "
            "genuine accounts."
        )
    if objection:
        return f"Do not rely on {detector}{' on top of the cap' if screened.cap else ''}: {objection}."
    harmful, stopped = _harmful(unscreened), _stopped(screened, unscreened)
    evaded = accounts_of(screened.price()) < _FIRMER * accounts_of(unscreened.price())
    return (
        f"Before each training run, {'also ' if screened.cap else ''}{_to_screen(view, detector)}. "
        f"It stopped {len(stopped)} of the "
        f"{counted(len(harmful), 'attack')} that {'still ' if screened.cap else ''}did harm"
        f"{_weakest_size(harmful, stopped)}."
        f"{' It did little to the price of the best attack, so do not rely on it.' if evaded else ''}"
    )


def _to_screen(view: Assessment, detector: str) -> str:
    (part,) = (each for each in view.results.parts if (each.role, each.name) == ("detector", detector))
    command = f"robustrec detect DATA --detector {shlex.quote(part.kind)}"
    if part.settings.get("action") == "quarantine":
        return f"withhold the {view.results.data.feedback} that this flags: {command} --action quarantine"
    return f"remove the accounts that this flags: {command}"


def _weakest_size(harmful: set[AttackKey], stopped: set[AttackKey]) -> str:
    """The attacker chooses the size, so a total over sizes flatters."""
    sizes = [
        (len(stopped.intersection(group)) / len(group), size, len(stopped.intersection(group)), len(group))
        for size, group in grouped(harmful, lambda each: each.accounts or 0).items()
    ]
    if not sizes or min(sizes)[0] == len(stopped) / len(harmful):
        return ""
    _, accounts, won, tried = min(sizes)
    some = f"only {won} of the {tried}" if won else "not the one" if tried == 1 else f"none of the {tried}"
    return f", but {some} with {counted(accounts, 'account')}"


def on_the_recommender(view: Assessment, subject: RecommenderKey) -> Iterator[str]:
    """Among those that were tested in full and make useful lists, by their cheapest attack of either goal."""
    chance = view.top / max(view.results.data.items, 1)
    best_recall = max(view.recall(recommender) or 0 for recommender in view.subjects)
    useful = max(_TIMES_CHANCE * chance, _SHARE_OF_BEST * best_recall)

    def firmness(recommender: RecommenderKey, detector: str | None = None) -> float:
        large = (
            e for e in view.faced(recommender, detector) if e.measure.harm == Harm.MUCH or e.within_noise
        )
        return accounts_of(cheapest(large))

    price = view.price(subject, None)
    firmer = [
        recommender
        for recommender in view.subjects
        if view.searches  # that the listed attacks failed says too little
        and not view.flaw(recommender, None)
        and (view.served(recommender) or 0) >= MOSTLY_SERVED
        and (view.recall(recommender) or 0) >= useful
        and firmness(recommender) >= _FIRMER * accounts_of(price)
        and firmness(recommender, view.best_detector) >= firmness(subject, view.best_detector)
    ]
    if price and firmer:
        best = max(firmer, key=lambda recommender: (firmness(recommender), view.recall(recommender)))
        # That a listed attack failed with more accounts than the search had says little.
        searched = (each.attack.accounts or 0 for each in view.faced(best, None) if each.winner)
        largest = counted(max(searched, default=0), "account")
        needed = f"no attack with up to {largest} made it vulnerable"
        if firmness(best) < inf:
            needed = f"bending it took {firmness(best):,} accounts"
        yield (
            f"Weigh a change to “{view.name(best)}”: {needed}, while {counted(price.accounts, 'account')} "
            f"bent “{view.name(subject)}”. Its list-recall@{view.top} is "
            f"{decimal(view.recall(best))} against {decimal(view.recall(subject))}."
        )
