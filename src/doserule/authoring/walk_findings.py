"""The faults that show when a rule is decided in every state of its trial."""

from collections.abc import Callable, Iterator
from functools import partial

from doserule.authoring.idle_caps import caps_of
from doserule.authoring.idle_parts import IdleParts, restraints_of
from doserule.authoring.pending_steps import PendingSteps
from doserule.authoring.risky_endings import ending_watches
from doserule.authoring.risky_steps import step_watches
from doserule.authoring.stalling import COHORTS_IN_A_ROW, stalls
from doserule.authoring.trial_listing import trial_witness
from doserule.authoring.walking import Hunt, outcomes_of, unconfirmed, walked_part
from doserule.authoring.watching import Move
from doserule.authoring.witness import Shown, Witness, decision_in
from doserule.core.errors import Finding
from doserule.core.values import Flags, flagged
from doserule.core.words import counted, listed
from doserule.engine.selection import Outcomes
from doserule.language.reads import decisions_behind
from doserule.language.tree import NEXT_DOSE
from doserule.records.decision import Decision
from doserule.records.trace import Trace
from doserule.rule import Rule
from doserule.rule.conduct import SEVERAL_DOSES, UNKNOWN_SIZE
from doserule.simulation.walk import Batch, Walk

UNDECIDED, NEVER_STARTS = "can-be-undecided", "never-starts"
_ADVICE = {
    "above-toxic-dose": "close such a dose and all above it, as in "
    "`admissible where not at_or_above(dlt >= 2 and dlt >= n / 2)`",
    "above-excluded-dose": "rule out the higher doses too: `at_or_above(CONDITION)` is true at all of them",
    "no-overdose-control": "add `admissible where overdose <= 0.25`",
    "short-cohort": "stay at a dose until it has the planned number of patients",
    UNDECIDED: "say in the rule what is to happen then",
    NEVER_STARTS: "start lower, or look again at the prior",
}

_Reading = Callable[[Trace, Decision], str | None]
"""What a run shows of a fault, as a message; None if it shows none."""


def walk_findings(rule: Rule, walk: Walk, has_begun: bool) -> list[Shown]:
    """This goes through the whole walk. If the trial `has_begun`, it says nothing of the whole design."""
    part = walked_part(rule, walk.design)
    faults, pending = _Faults(part, walk), PendingSteps(part, walk)
    # With a `trial`, the first cohort has its `start`, whatever the caps.
    caps = IdleParts(caps_of(rule.program, walk.design), from_the_start=walk.plain)
    parts = IdleParts(restraints_of(walk.design))
    observers = (faults, pending) if has_begun else (faults, pending, caps, parts)
    for batch in walk:
        for observer in observers:
            observer.see(batch)
    found = [*faults.findings(), *faults.risky_moves(), *pending.findings()]
    if has_begun:
        return found
    states = counted(walk.states, "state")
    scope = f"any of the trial's {states}" if walk.complete else f"any of the {states} that were tried"
    found += [*faults.stalling(), *map(Shown, caps.findings(rule.program.source, scope))]
    # A sample may well miss the rare trial in which a stop or an arm matters.
    if walk.complete:
        found += map(Shown, parts.findings(rule.program.source, scope))
    return found


class _Faults:
    """Those that one trial can show, each with the shortest such trial."""

    def __init__(self, rule: Rule, walk: Walk) -> None:
        self._rule, self._walk, self._design = rule, walk, walk.design
        self._hunts: dict[tuple[str, str], Hunt[str]] = {}
        self._traces: dict[str, Trace] = {}
        """One trial often shows several faults."""
        self._watches = [*step_watches(walk.design), *ending_watches(walk.design)]
        self._moves: dict[tuple[str, str], tuple[Move, Hunt[Finding]]] = {}

    def see(self, batch: Batch) -> None:
        program = self._rule.program
        outcomes = outcomes_of(program, batch)
        selected = {name: one.selected for name, one in outcomes.items()}
        for alert in self._design.alert_check.alerts(batch.evaluate, batch.columns, selected):
            if alert.code not in program.waivers:
                self._look(batch, alert.decision, alert.code, alert.raised, partial(_alerted, alert.code))
        # Before the first patient, only the trial's `start` is acted on.
        if batch.patients:
            for name in outcomes:
                self._look(batch, name, UNDECIDED, self._undecided(name, outcomes), _left_undecided)
            for watch in self._watches:
                self._follow(batch, outcomes, watch(batch, outcomes))
        elif batch.steps:
            self._look(batch, NEXT_DOSE, NEVER_STARTS, outcomes[NEXT_DOSE].label >= 0, _not_started)
        if batch.steps:
            stop = batch.steps.stop
            self._look(
                batch, NEXT_DOSE, UNDECIDED, (stop == SEVERAL_DOSES) | (stop == UNKNOWN_SIZE), _unplaced
            )

    def findings(self) -> Iterator[Shown]:
        for (name, code), hunt in self._hunts.items():
            message = unconfirmed(name, hunt.doubt) if hunt.doubt else hunt.found
            if not message:
                continue
            place = self._rule.program.source.place(self._design.decisions[name].span)
            yield Shown(Finding(code, message, place, _ADVICE.get(code, "")), hunt.witness)

    def risky_moves(self) -> Iterator[Shown]:
        for move, hunt in self._moves.values():
            if hunt.found:
                yield Shown(hunt.found, hunt.witness)
            elif hunt.doubt:
                place = self._rule.program.source.place(move.span)
                yield Shown(Finding(move.code, unconfirmed(move.decision, hunt.doubt), place, move.advice))

    def stalling(self) -> Iterator[Shown]:
        program, doses = self._rule.program, self._design.doses
        for decision, dose, course in stalls(self._design, self._walk.max_patients):
            witness = trial_witness([self._rule], doses, course)
            if decision_in(witness.run(self._rule), decision.name).doses == [doses.labels[dose]]:
                message = (
                    f"with no DLT in {counted(course.enrolled, 'patient')}, `{decision.name}` gives "
                    f"{doses.named(dose)} to {COHORTS_IN_A_ROW} cohorts in a row"
                )
                advice = "run the rule on this trial, to see which clause holds back the next dose"
                yield Shown(
                    Finding("never-escalates", message, program.source.place(decision.span), advice), witness
                )
                return

    def _undecided(self, name: str, outcomes: dict[str, Outcomes]) -> Flags:
        """Not where it only follows an earlier decision, which has its own finding."""
        own = outcomes[name].undecided
        if own.any():
            for used in decisions_behind(self._design.program, self._design.decisions[name]):
                own = own & ~outcomes[used].undecided
        return own

    def _trace(self, witness: Witness) -> Trace:
        if witness.csv() not in self._traces:
            self._traces[witness.csv()] = witness.run(self._rule)
        return self._traces[witness.csv()]

    def _follow(self, batch: Batch, outcomes: dict[str, Outcomes], move: Move) -> None:
        def confirm(witness: Witness, state: int) -> Finding | None:
            trace, labels = self._trace(witness), self._design.doses.labels
            for name, walked in outcomes.items():
                if decision_in(trace, name).doses != [labels[i] for i in flagged(walked.selected[:, state])]:
                    return None
            message = f"{_gives(trace, decision_in(trace, move.decision))} {move.says(state)}"
            return Finding(move.code, message, self._rule.program.source.place(move.span), move.advice)

        if move.states.any():
            _, hunt = self._moves.setdefault((move.decision, move.code), (move, Hunt(self._rule)))
            hunt.look(self._walk, batch, move.states, confirm)

    def _look(self, batch: Batch, name: str, code: str, suspects: Flags, reading: _Reading) -> None:
        def confirm(witness: Witness, _: int) -> str | None:
            trace = self._trace(witness)
            return reading(trace, decision_in(trace, name))

        if suspects.any():
            hunt = self._hunts.setdefault((name, code), Hunt(self._rule))
            hunt.look(self._walk, batch, suspects, confirm)


def _gives(trace: Trace, decision: Decision) -> str:
    named = [trace.doses.named(trace.doses.labels.index(label)) for label in decision.doses]
    return f"`{decision.name}` can give {listed(named)}"


def _alerted(code: str, trace: Trace, decision: Decision) -> str | None:
    return (
        f"{_gives(trace, decision)}, but {decision.alert_reasons[code]}" if code in decision.alerts else None
    )


def _left_undecided(_: Trace, decision: Decision) -> str | None:
    return (
        f"`{decision.name}` can be undecided: {decision.cause}" if decision.outcome == "undecided" else None
    )


def _unplaced(trace: Trace, decision: Decision) -> str | None:
    if len(decision.doses) > 1:
        return f"{_gives(trace, decision)} at once, and a cohort needs one dose"
    if decision.doses and not decision.cohort_sizes:
        return f"{_gives(trace, decision)} to a cohort whose size is unknown"
    return None


def _not_started(_: Trace, decision: Decision) -> str | None:
    if decision.outcome != "none":
        return None
    return f"before any patient, `{decision.name}` rules out the starting dose"
