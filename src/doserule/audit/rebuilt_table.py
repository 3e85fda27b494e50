"""The table to replay: the trace's own values, held against its models and against any draws given."""

from collections.abc import Mapping
from typing import NamedTuple

from doserule.audit.differences import refusal_is_fault
from doserule.audit.given_evidence import require_columns
from doserule.audit.refit import is_curve_of_other_draws, is_same_column, stated_column
from doserule.audit.stored_draws import drawn_columns, stored_curve
from doserule.audit.stored_table import IMPOSSIBLE, names_from
from doserule.core.words import listed
from doserule.evidence import Evidence
from doserule.language import tree
from doserule.records.fault import Fault
from doserule.records.trace import Trace
from doserule.rule.binding import posterior_nodes, tabulate, types_of, with_fitted
from doserule.rule.effort import EFFORTS
from doserule.trial.table import Column, Table


class Rebuilt(NamedTuple):
    table: Table
    refitted: Table | None
    """The same with this machine's fit, if that is not the trace's to the last digit."""
    remarks: list[str]
    has_other_draws: bool = False
    """A sampled model was fitted again, and this machine's random numbers took another course."""


def rebuild(trace: Trace, program: tree.Program, evidence: Evidence, progress: bool) -> Rebuilt:
    """Each column comes from where the trace says, so that a later release's means change no replay."""
    nodes, fitted = posterior_nodes(program), names_from(trace, "model")
    if trace.effort not in (EFFORTS if fitted else EFFORTS[:1]):
        raise Fault("no run fits its models with this effort", "effort")
    with refusal_is_fault(IMPOSSIBLE, "table"):
        types_of(program, evidence.doses, {name: column.values for name, column in evidence.columns.items()})
        table, remarks = _with_drawn(trace, program, evidence, drawn_columns(trace, nodes), nodes)
        # With nothing left to work out, binding only looks for what the rule lacks.
        awaited = dict.fromkeys(fitted, table.columns["n"]) if fitted else {}
        tabulate(program, Evidence(table.doses, {**table.columns, **awaited}))
        if not fitted:
            return Rebuilt(table, None, remarks)
        assert evidence.course is not None
        refitted = with_fitted(
            program, table, evidence.course, [nodes[name] for name in fitted], trace.effort, progress
        )
    stated = {name: stated_column(trace, name, refitted.columns[name]) for name in fitted}
    own = refitted._replace(columns={**refitted.columns, **stated})
    differing = [name for name in fitted if not is_same_column(stated[name], refitted.columns[name])]
    sampled = {name for name in fitted if stated[name].error is None}
    if sampled.isdisjoint(differing) and not is_curve_of_other_draws(trace, refitted, sampled):
        return Rebuilt(own, refitted if differing else None, remarks)
    remarks += _newly_distrusted(trace, refitted.distrusted & sampled)
    distrusted = (refitted.distrusted - sampled) | (_distrusted(trace) & sampled)
    return Rebuilt(own._replace(distrusted=distrusted), refitted, remarks, has_other_draws=True)


def _with_drawn(
    trace: Trace,
    program: tree.Program,
    evidence: Evidence,
    drawn: dict[str, Column],
    nodes: Mapping[str, tree.Posterior],
) -> tuple[Table, list[str]]:
    table = Table(evidence.doses, {**evidence.columns, **drawn})
    if not drawn:
        return table, []
    from doserule.inference.from_draws import cross_check, rests_on_draws, table_from_draws

    drawn_nodes = [nodes[name] for name in drawn]
    distrusted = _distrusted(trace) & frozenset(drawn)
    if evidence.draws:
        if not all(rests_on_draws(program, evidence, node) for node in drawn_nodes):
            raise Fault("the draws given lack a variable that the trace took from draws", "columns")
        found = table_from_draws(program, evidence, evidence.draws, drawn_nodes)
        require_columns(trace, list(drawn), found.columns, "the set of draws given")
        found = found._replace(columns=table.columns)
    else:
        mismatch = cross_check(program, evidence, drawn_nodes, drawn)
        found = table._replace(distrusted=distrusted, curve=stored_curve(trace))
        if mismatch:
            found = found._replace(distrusted=frozenset(drawn), findings=(mismatch,))
    if trace.format > 1:
        return found, []
    # The checks of draws have become stricter since format 1.
    return found._replace(distrusted=distrusted), _newly_distrusted(trace, found.distrusted)


def _distrusted(trace: Trace) -> frozenset[str]:
    return frozenset(name for decision in trace.decisions for name in decision.stability_check.distrusted)


def _newly_distrusted(trace: Trace, distrusted: frozenset[str]) -> list[str]:
    if not distrusted or _distrusted(trace):
        return []
    names = listed([f"`{name}`" for name in sorted(distrusted)])
    return [f"The replay does not trust the draws behind {names}. A decision that uses them is provisional."]
