"""The blocks that a trace's screen and its report share."""

from collections.abc import Iterator, Sequence

from doserule.core.words import counted, listed
from doserule.language.tree import NEXT_DOSE
from doserule.records.decision import Decision, Requirement, TippingPoint, Way
from doserule.records.trace import Finding, Trace
from doserule.render import sentences
from doserule.render.document import Bullets, Callout, Code, Facts, Paragraph, Text, Tone, prose
from doserule.render.stability_sentences import stability
from doserule.render.tipping_sentences import tipping

_MOST_WAYS = 16


class TraceBlocks:
    def __init__(self, trace: Trace) -> None:
        self.trace, self.doses = trace, trace.doses
        self.is_named = [decision.name for decision in trace.decisions] != ["final"]
        """The rule's decisions have names of their own."""
        self.main = next((one for one in trace.decisions if one.name == NEXT_DOSE), trace.decisions[0])
        """The decision that a meeting is about."""
        with_backticks = {text for text in _users_texts(trace) if isinstance(text, str) and "`" in text}
        self._verbatim = sorted(with_backticks, key=lambda text: (-len(text), text))

    def prose(self, sentence: str) -> list[str]:
        return prose(sentence, self._verbatim)

    def outcome(self, decision: Decision) -> Callout:
        blocks: list[Paragraph | Bullets] = []
        if decision.outcome == "undecided" and decision.ways:
            blocks.append(self.ways(decision))
        if decision.alerts:
            codes = listed([f"`{code}`" for code in decision.alerts])
            lead = "Alerts" if len(decision.alerts) > 1 else "Alert"
            blocks.append(Paragraph(prose(f"{lead}: {codes}."), quiet=True))
        is_moot = decision.outcome == "undecided" or decision.settled_by == "full"
        if decision.stability == "unstable" or not is_moot:
            blocks.append(
                Paragraph(self.prose(stability(self.trace, decision)), decision.stability == "stable")
            )
        headline = self.prose(sentences.headline(self.trace, decision))
        return Callout(headline, blocks, _tone(decision), decision.name if self.is_named else "")

    def ways(self, decision: Decision) -> Bullets:
        """The outcome of each way that the pending patients can turn out; if many, a way to each outcome."""
        names = list(decision.ways[0].counts)
        every = self._outcomes_by_counts(decision, names)
        shown = self._outcomes_by_counts(decision, ["dlt"])
        # Other outcomes, such as responses, are named only if this decision turns on them.
        if any(
            set(every[self._way(way, names)]) != set(shown[self._way(way, ["dlt"])]) for way in decision.ways
        ):
            shown = every
        ways = [(counts, _one_of(outcomes)) for counts, outcomes in shown.items()]
        if len(ways) <= _MOST_WAYS:
            return Bullets([f"with {counts}: {outcome}" for counts, outcome in ways])
        by_outcome: dict[str, list[str]] = {}
        for counts, outcome in ways:
            by_outcome.setdefault(outcome, []).append(counts)
        return Bullets(
            [
                f"{outcome} in {len(counts):,} of {len(ways):,} ways, as with {counts[0]}"
                for outcome, counts in by_outcome.items()
            ]
        )

    def _outcomes_by_counts(self, decision: Decision, names: Sequence[str]) -> dict[str, list[str]]:
        """Ways with the same counts differ in which cohort had the outcome."""
        found: dict[str, list[str]] = {}
        for way in decision.ways:
            outcomes = found.setdefault(self._way(way, names), [])
            outcome = sentences.outcome_name(self.doses, way)
            if outcome not in outcomes:
                outcomes.append(outcome)
        return found

    def _way(self, way: Way, names: Sequence[str]) -> str:
        """`1 more DLT at 20 mg`, and so on for each dose and each of these outcomes that is open."""
        parts = []
        for name in names:
            for dose, count in way.counts.get(name, {}).items():
                if name == "dlt":
                    events = counted(count, "more DLT") if count else "no more DLTs"
                else:
                    events = f"{count or 'no'} more {name}"
                parts.append(f"{events} at {sentences.dose_list(self.doses, [dose])}")
        return listed(parts)

    def finding(self, finding: Finding) -> Text:
        """Its message, then its code and line."""
        place = f", line {finding.line}" if finding.line else ""
        return [*self.prose(finding.message), " (", Code(finding.code), f"{place})"]

    def grid_note(self, decision: Decision) -> list[Paragraph]:
        """Where something other than the clauses settled the outcome."""
        notes = {
            "pending": "These steps use only the outcomes known so far. The decision above comes from "
            "running them again for each way that the pending patients can turn out.",
            "full": "These steps show what the clauses would give, were the trial not full.",
            "start": "Until a patient counts, the rule can give only the trial's starting dose.",
        }
        return [Paragraph(notes[decision.settled_by], quiet=True)] if decision.settled_by in notes else []

    def reasons(self, decision: Decision) -> list[tuple[str, Text]]:
        return [(doses, self.prose(reason)) for doses, reason in sentences.reasons(self.trace, decision)]

    def requirements(self, decision: Decision, reached: Sequence[Requirement]) -> Bullets:
        return Bullets([self.prose(sentences.requirement(self.trace, decision, one)) for one in reached])

    def tipping_points(self, decision: Decision, points: Sequence[TippingPoint]) -> Facts:
        return Facts([(Code(p.text), f"{tipping(self.doses, decision, p)} (line {p.line})") for p in points])


def _one_of(outcomes: list[str]) -> str:
    return outcomes[0] if len(outcomes) == 1 else f"{listed(outcomes, 'or')}, depending on the cohort"


def _tone(decision: Decision) -> Tone:
    if decision.alerts:
        return "bad"
    if decision.interim:
        return "quiet"
    return "caution" if decision.provisional or decision.outcome == "undecided" else ""


def _users_texts(trace: Trace) -> Iterator[object]:
    yield from (trace.unit, trace.rule.protocol, *trace.headers.values(), *trace.options.where)
    yield from (value for values in trace.options.where.values() for value in values)
    yield from (given.name for given in trace.inputs)
    yield from (value for row in trace.table for value in (row.dose, *row.values.values()))
    for condition in trace.conditions:
        yield from (side.values[0] for side in (condition.left, condition.right) if side)
    for decision in trace.decisions:
        yield decision.label
        yield from (one.label for branch in decision.branches for one in branch.requirements)
    if trace.trial:
        yield from (trace.trial.sheet, *trace.trial.passed_over, *(one.group for one in trace.trial.borrowed))
