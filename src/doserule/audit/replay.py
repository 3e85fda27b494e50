"""The trace's rule on the trace's table, through the pipeline of a run, compared at every step."""

from collections.abc import Collection
from typing import NamedTuple

from doserule.audit import reruns
from doserule.audit.differences import refusal_is_fault, require_same
from doserule.audit.rebuilt_table import Rebuilt
from doserule.audit.recorded_findings import unconfirmed_findings
from doserule.core.words import listed
from doserule.records.fault import Fault
from doserule.records.trace import InputFile, Trace
from doserule.rule import Rule
from doserule.rule.tracing import trace_of
from doserule.trial.table import Table

_WORDING = ("rule.reading", "decisions.cause")
_PROVENANCE = ("created", "versions", "plugins.distribution", "plugins.version")


class Replay(NamedTuple):
    reworded: Trace
    """The stored trace, with the replay's wording."""
    caveats: list[str]


def replay(trace: Trace, rule: Rule, rebuilt: Rebuilt, unseen: Collection[str]) -> Replay:
    """`unseen` are the roles of the inputs whose findings could not be looked for again."""
    table = rebuilt.table
    own = InputFile(
        role="rule", name=trace.rule.name, sha256=trace.inputs[0].sha256, format="rule", warmup_dropped=0
    )

    def run(on: Table) -> Trace:
        with refusal_is_fault("the rule cannot be run on the table that the trace holds"):
            found = (*rule.check(on.doses), *rebuilt.findings)
            return trace_of(rule.program, rule.record, on, [own, *trace.inputs[1:]], trace.headers, found)

    replayed = run(table)
    skip = {*_WORDING, *_PROVENANCE, *reruns.SAMPLED, "findings"}
    require_same(
        trace.model_dump(exclude={"digest"}),
        _in_order_of(trace, replayed).model_dump(exclude={"digest"}),
        skip=skip,
    )

    caveats, uncorrelated = [], []
    same_versions = trace.versions == replayed.versions
    for index, (stored, found) in enumerate(zip(trace.decisions, replayed.decisions, strict=True)):
        where, decision = f"decisions[{index}]", rule.program.decisions[index]
        if None in (stored.cause, found.cause):
            require_same(stored.cause, found.cause, f"{where}.cause")
        reruns.require_consistent(trace, stored, where)
        if not reruns.drawn_uses(rule.program, decision, table):
            reruns.require_alike(stored, found, where, same_versions)
            if stored.stability != found.stability:
                caveats.append(
                    f"Whether `{stored.name}` is {stored.stability}: its reruns are so near the limit of 1% "
                    f"that this machine's random numbers make it {found.stability}."
                )
            continue
        uncorrelated.append(f"`{stored.name}`")
        reruns.require_same_assumption(stored, found, where)
        if stored.stability != "unstable" and reruns.share_changed(found) > reruns.CLEARLY_UNSTABLE:
            if not reruns.errors_can_cancel(rule.program, decision, table):
                _require_not_unstable(run(reruns.in_step(table)), index, "with errors independent or in step")
            caveats.append(
                f"Whether `{stored.name}` is {stored.stability}: with independent errors, its outcome would "
                f"change in {reruns.share_changed(found):.0%} of reruns."
            )
    if uncorrelated:
        caveats.append(
            f"The reruns behind the stability of {listed(uncorrelated)}: they need the correlation of the "
            "draws. Give --draws."
        )
    if rebuilt.refitted:
        _require_same_outcomes(trace, run(rebuilt.refitted), rule, table)

    unconfirmed = unconfirmed_findings(trace.findings, replayed.findings, unseen)
    if codes := sorted({f"`{finding.code}`" for finding in unconfirmed}):
        caveats.append(f"These findings, which are given in the trace's own words: {listed(codes)}.")
    for used, here in zip(trace.plugins, replayed.plugins, strict=True):
        if used != here:
            caveats.append(
                f"That `{used.name}` came from {used.distribution} {used.version or '(no version)'}: "
                f"the replay used {here.distribution} {here.version or '(no version)'}."
            )
    decisions = [
        stored.model_copy(update={"cause": found.cause})
        for stored, found in zip(trace.decisions, replayed.decisions, strict=True)
    ]
    wording = {"rule": replayed.rule, "decisions": decisions, "findings": replayed.findings + unconfirmed}
    return Replay(trace.model_copy(update=wording), caveats)


def _in_order_of(trace: Trace, replayed: Trace) -> Trace:
    """The order of columns depends on how the evidence was read, and means nothing."""
    positions = {column.name: index for index, column in enumerate(trace.columns)}
    columns = sorted(replayed.columns, key=lambda column: positions.get(column.name, len(positions)))
    return replayed.model_copy(update={"columns": columns})


def _require_same_outcomes(trace: Trace, refitted: Trace, rule: Rule, table: Table) -> None:
    """Values moved within their errors, or errors made small, must not settle what the model leaves open."""
    for index, (stored, found) in enumerate(zip(trace.decisions, refitted.decisions, strict=True)):
        if stored.stability == "unstable":
            continue
        if not reruns.drawn_uses(rule.program, rule.program.decisions[index], table):
            _require_not_unstable(refitted, index, "with the model fitted again")
        for field in ("outcome", "doses", "label"):
            where = f"decisions[{index}].{field}"
            require_same(
                getattr(stored, field), getattr(found, field), where, source="the model, fitted again,"
            )


def _require_not_unstable(replayed: Trace, index: int, how: str) -> None:
    if (share := reruns.share_changed(replayed.decisions[index])) > reruns.CLEARLY_UNSTABLE:
        message = f"the trace does not call this unstable, but {how} it changes in {share:.0%} of reruns"
        raise Fault(message, f"decisions[{index}].stability")
