"""The trace's rule on the trace's table, through the pipeline of a run, compared at every step."""

from collections.abc import Collection
from typing import Any

from doserule.audit import reruns
from doserule.audit.differences import is_same, refusal_is_fault, require_same
from doserule.audit.rebuilt_table import Rebuilt
from doserule.audit.recorded_findings import alert_remarks, finding_remarks
from doserule.core.words import listed
from doserule.evidence import Evidence
from doserule.records.decision import Decision, Outcome
from doserule.records.fault import Fault
from doserule.records.trace import InputFile, Trace
from doserule.rule import Rule
from doserule.rule.provenance import Provenance
from doserule.rule.run_keywords import cutoff_of
from doserule.rule.tracing import trace_of
from doserule.trial.table import Table

_OF_ORIGINAL = ("format", "digest", "created", "versions", "platform", "code_digest", "plugins")
_STATED = ("created", "versions", "platform", "code_digest", "plugins.distribution", "plugins.version")
_WORDING = ("rule.reading", "curve.bands.interval")
_REPLAYS_OWN = ("cause", "alerts", "alert_reasons", "tipping_points")
"""Of a decision: what another release may give otherwise."""
_SETTLED_BY_WAYS = (
    *("outcome", "doses", "label", "stopped", "stopped_at", "interim"),
    *("settled_by", "ways", "cohort_sizes", "stability_check"),
)
_UNDECIDED = Outcome(outcome="undecided", doses=[], label=None)


class Replay:
    """Making one raises a Fault at the first difference."""

    def __init__(
        self, trace: Trace, rule: Rule, evidence: Evidence, rebuilt: Rebuilt, unseen: Collection[str]
    ) -> None:
        """`unseen` are the roles of the inputs whose findings could not be looked for again."""
        self._trace, self._rule, self._evidence, self._rebuilt = trace, rule, evidence, rebuilt
        self.caveats: list[str] = []
        self.remarks: list[str] = []
        self._replayed = replayed = self._run(rebuilt.table)
        self._is_same_code = trace.code_digest == replayed.code_digest
        self._require_same_steps()
        decisions = [self._decision(index) for index in range(len(trace.decisions))]
        if rebuilt.refitted and rebuilt.has_other_draws:
            refitted = self._run(rebuilt.refitted)
            self._note_other_outcomes(refitted, "The new fit differs within the errors")
            decisions = list(map(_unless_tipped, decisions, refitted.decisions))
        elif rebuilt.refitted:
            self._require_same_outcomes(self._run(rebuilt.refitted))
        if trace.format == 1 and rule.program.trial:
            self._note_other_outcomes(
                self._run(rebuilt.table, follows_trial=True), "A run today follows `trial`"
            )
        is_same_run = self._is_same_code and not rebuilt.has_other_draws
        self.remarks += finding_remarks(trace.findings, replayed.findings, unseen, is_same_run)
        self._note_plugins()

        stated = {name: getattr(trace, name) for name in _OF_ORIGINAL}
        self.shown = replayed.model_copy(update={**stated, "decisions": decisions})
        """The replay, under the trace's digest and with what the trace states of itself."""

    def _run(self, table: Table, *, follows_trial: bool = False) -> Trace:
        trace, rule = self._trace, self._rule
        own = InputFile(
            role="rule", name=trace.rule.name, sha256=trace.inputs[0].sha256, format="rule", warmup_dropped=0
        )
        with refusal_is_fault("no run has this cut-off", "cutoff"):
            cutoff = cutoff_of(trace.cutoff)
        provenance = Provenance([own, *trace.inputs[1:]], trace.headers, trace.options, cutoff, trace.effort)
        with refusal_is_fault("the rule cannot be run on the table that the trace holds"):
            findings = (*rule.check(table.doses), *self._evidence.findings)
            replayed = trace_of(
                rule.program,
                rule.record,
                table,
                self._evidence,
                provenance,
                findings,
                follows_trial=follows_trial or trace.format > 1,
            )
        link = trace.previous
        if link is None:
            return replayed
        from doserule.rule.previous import with_link

        return with_link(replayed, link.digest, link.meeting, link.adopted)

    def _require_same_steps(self) -> None:
        trace = self._trace
        # The order of columns depends on how the evidence was read, and means nothing.
        positions = {column.name: index for index, column in enumerate(trace.columns)}
        columns = sorted(self._replayed.columns, key=lambda one: positions.get(one.name, len(positions)))
        replayed = self._replayed.model_copy(update={"columns": columns, "format": trace.format})
        skip = {*_STATED, *_WORDING, *reruns.SAMPLED, "findings"}
        skip |= {f"decisions.{field}" for field in _REPLAYS_OWN}
        if self._rebuilt.has_other_draws:
            # These rest on fits that the trace does not hold. The replay's own are shown.
            skip |= {"curve.points", "trial.cohorts.advised", "trial.cohorts.departure"}
            if any(decision.ways for decision in replayed.decisions):
                skip |= {f"decisions.{field}" for field in _SETTLED_BY_WAYS}
        require_same(_document(trace), _document(replayed), skip=skip)

    def _decision(self, index: int) -> Decision:
        """What the first comparison left out of one decision. It gives the decision to show."""
        stored, found = self._trace.decisions[index], self._replayed.decisions[index]
        where = f"decisions[{index}]"
        if self._rebuilt.has_other_draws and any(one.ways for one in self._replayed.decisions):
            self._compare_ways(stored, found, where)
            return found
        if None in (stored.cause, found.cause):
            require_same(stored.cause, found.cause, f"{where}.cause")
        self.remarks += alert_remarks(stored, found, where, self._trace.format)
        ours, theirs = ([point.model_dump() for point in one.tipping_points] for one in (stored, found))
        if self._trace.format > 1:
            require_same(ours, theirs, f"{where}.tipping_points")
        elif not all(any(is_same(point, other) for other in theirs) for point in ours):
            self.remarks.append(f"The tipping points of `{stored.name}` are the replay's, not the trace's.")
        self._compare_stability(index, stored, found)
        return found.model_copy(
            update={"stability": stored.stability, "stability_check": stored.stability_check}
        )

    def _compare_ways(self, stored: Decision, found: Decision, where: str) -> None:
        """Each way of the pending patients had a fit of its own, and other draws may tip any of them."""
        self.caveats.append(f"The reruns and the ways of `{stored.name}`: the replay's own are shown.")
        possible = [_UNDECIDED, found, *found.ways, *found.stability_check.alternatives]
        if _answer(stored) not in map(_answer, possible):
            message = "the model, fitted again, never gives this, however the pending patients turn out"
            raise Fault(message, f"{where}.doses")
        if stored.provisional != found.provisional or _answer(stored) != _answer(found):
            self.remarks.append(
                f"With other draws, `{stored.name}` is {_spelt(found)}. The trace has {_spelt(stored)}."
            )

    def _compare_stability(self, index: int, stored: Decision, found: Decision) -> None:
        program, table, where = self._rule.program, self._rebuilt.table, f"decisions[{index}]"
        reruns.require_consistent(self._trace, stored, where)
        uses = reruns.estimates_used(program, program.decisions[index], table)
        # Without their sketches, the way in which errors from draws go together is not known.
        lacks_draws = any(name not in table.sketches for name in uses)
        # Format 1 drew its reruns in another way.
        has_other_reruns = bool(uses) and (self._trace.format == 1 or self._rebuilt.has_other_draws)
        if not (lacks_draws or has_other_reruns):
            is_same_software = self._is_same_code and self._trace.versions == self._replayed.versions
            reruns.require_alike(stored, found, where, is_same_software)
            if stored.stability != found.stability:
                self.caveats.append(
                    f"Whether `{stored.name}` is {stored.stability}: its reruns are so near the limit of 1% "
                    f"that this machine's random numbers make it {found.stability}."
                )
            return

        reruns.require_same_assumption(stored, found, where)
        if lacks_draws:
            self.caveats.append(
                f"The reruns behind the stability of `{stored.name}`: they need the correlation of the draws."
            )
        changed = reruns.share_changed(found)
        if stored.stability == "unstable" or changed <= reruns.CLEARLY_UNSTABLE:
            return
        if not reruns.errors_can_mislead(program, program.decisions[index], table):
            reruns.require_not_unstable(
                self._run(reruns.in_step(table)), index, "with errors independent or in step"
            )
        doubt = f"its outcome changes in {changed:.0%} of the replay's reruns"
        if lacks_draws:
            self.caveats.append(
                f"Whether `{stored.name}` is {stored.stability}: with independent errors, {doubt}."
            )
        else:
            self.remarks.append(f"The trace calls `{stored.name}` {stored.stability}, but {doubt}.")

    def _require_same_outcomes(self, refitted: Trace) -> None:
        """Values moved within their errors, or errors made small, must not settle a close call."""
        program = self._rule.program
        for index, (stored, found) in enumerate(zip(self._trace.decisions, refitted.decisions, strict=True)):
            if stored.stability == "unstable":
                continue
            if not reruns.estimates_used(program, program.decisions[index], self._rebuilt.table):
                reruns.require_not_unstable(refitted, index, "with the model fitted again")
            require_same(
                _answer(stored), _answer(found), f"decisions[{index}]", source="the model, fitted again,"
            )

    def _note_other_outcomes(self, other: Trace, why: str) -> None:
        for ours, theirs in zip(self._replayed.decisions, other.decisions, strict=True):
            if _answer(ours) != _answer(theirs):
                self.remarks.append(f"{why}, and `{ours.name}` is then {_spelt(theirs)}.")

    def _note_plugins(self) -> None:
        for used, here in zip(self._trace.plugins, self._replayed.plugins, strict=True):
            if used != here:
                self.caveats.append(
                    f"That `{used.name}` came from {used.distribution} {used.version or '(no version)'}: "
                    f"the replay used {here.distribution} {here.version or '(no version)'}."
                )


def _document(trace: Trace) -> dict[str, Any]:
    return trace.model_dump(mode="json", exclude={"digest"})


def _answer(outcome: Outcome) -> dict[str, Any]:
    return {field: getattr(outcome, field) for field in Outcome.model_fields}


def _unless_tipped(decision: Decision, refitted: Decision) -> Decision:
    """An answer that other draws change is provisional, whether the trace's draws were unlucky or forged."""
    if _answer(decision) == _answer(refitted):
        return decision
    return decision.model_copy(update={"stability": "unstable"})


def _spelt(decision: Decision) -> str:
    name = "undecided" if decision.outcome == "undecided" else listed(decision.doses) or "no dose"
    return f"{name} (provisional)" if decision.provisional else name
