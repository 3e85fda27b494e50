"""All the findings of a rule, and those that one look at its definitions gives."""

from collections.abc import Iterator
from itertools import combinations, islice

from doserule.core.errors import Finding
from doserule.core.intervals import Region, intersection
from doserule.core.numbers import show
from doserule.core.quantities import PROBABILITIES
from doserule.core.values import Type
from doserule.language import tree
from doserule.language.checks.contradictions import never_true
from doserule.language.checks.control import uncontrolled_decisions
from doserule.language.checks.escalation import unreachable_doses
from doserule.language.checks.ties import open_ties
from doserule.language.drugs import measures_dose
from doserule.language.expressions import BUILT_IN_COLUMNS
from doserule.language.queries import events, extreme_over_doses, varies_by_dose
from doserule.language.tree import Node, children, once_per_node, outside_posterior, quote, walk
from doserule.trial.doses import Doses

_STOP_NAMES = ("stop", "halt", "terminat")
_INTERVALS_COMPARED = 100
"""Every pair is compared, and a real rule has four or five."""


def check(program: tree.Program, doses: Doses | None = None) -> list[Finding]:
    """The findings in reading order. `doses` are the evidence's, for a rule that states none."""
    doses = program.doses or doses
    findings = (
        *uncontrolled_decisions(program),
        *open_ties(program, doses),
        *never_true(program, doses),
        *_unused_definitions(program),
        *_decisions_used_as_stops(program),
        *_overlapping_intervals(program),
        *unreachable_doses(program, doses),
        *_aggregates_over_all_doses(program),
    )
    return sorted(dict.fromkeys(findings), key=lambda f: (f.place.line, f.place.column) if f.place else ())


def _unused_definitions(program: tree.Program) -> Iterator[Finding]:
    roots = [*program.clause_expressions(), *program.used_in_settings]
    if program.trial:
        roots += program.trial.sizes
    roots += filter(_is_a_figure, program.definitions.values())
    used = {node.name for node in walk(roots) if isinstance(node, tree.Defined)}
    for name, definition in program.definitions.items():
        if name not in used:
            yield Finding(
                "unused-define",
                f"`{name}` is defined, but no decision uses it",
                program.source.place(definition.span),
                "use it where it was meant to apply, or remove it",
            )


@once_per_node
def _is_a_figure(node: Node) -> bool:
    """Whether a definition is a number from the evidence, which may be there only to be shown.

    A constant, a condition, a choice between constants or a cap on the dose is there to be applied.
    """
    match node:
        case tree.Posterior():
            return True
        case tree.Name():
            return node.kind == "column" and not measures_dose(node) and node.name != "current"
        case tree.Defined() | tree.Negative() | tree.At():
            return _is_a_figure(children(node)[0])
        case tree.If():
            return _is_a_figure(node.then) or _is_a_figure(node.otherwise)
        case tree.Arithmetic():
            return _is_a_figure(node.left) or _is_a_figure(node.right)
        case tree.Call() if node.function.result is Type.NUMBER:
            return node.function.counts or any(map(_is_a_figure, node.arguments))
    return False


def _decisions_used_as_stops(program: tree.Program) -> Iterator[Finding]:
    for node in program.nodes():
        match node:
            case tree.Not(operand=tree.Name(kind="decision", name=name)) if name.startswith(_STOP_NAMES):
                yield Finding(
                    "decision-used-as-stop",
                    f"`not {name}` only rules out the dose that `{name}` gave, so another dose is taken",
                    program.source.place(node.span),
                    'to end the trial, write `stop when CONDITION "REASON";` after the `select`',
                )


def _overlapping_intervals(program: tree.Program) -> Iterator[Finding]:
    """A shared end has no probability, and one interval may lie inside another on purpose."""
    regions = dict(islice(events(program).items(), _INTERVALS_COMPARED))
    # Beside `overdose`, a second upper tail, as for stopping the trial, may start within the target.
    tails = {name for name, region in regions.items() if region and region[-1].high == 1} - PROBABILITIES
    for (earlier, first), (name, second) in combinations(regions.items(), 2):
        if "overdose" in regions and "target" in (earlier, name) and tails & {earlier, name}:
            continue
        both = tuple(part for part in intersection(first, second) if _length((part,)) > 0)
        if not both:
            continue
        crosses = _length(both) < min(_length(first), _length(second)) and any(
            map(_is_inner, (first, second))
        )
        if crosses or {earlier, name} <= PROBABILITIES:
            yield Finding(
                "intervals-overlap",
                f"a DLT probability from {show(both[0].low)} to {show(both[0].high)} "
                f"counts as both `{earlier}` and `{name}`",
                program.source.place(program.definitions[name].body.span),
                "end one interval where the other begins, or before it",
            )


def _length(region: Region) -> float:
    return round(sum(part.high - part.low for part in region), 12)


def _is_inner(region: Region) -> bool:
    return all(part.low > 0 and part.high < 1 for part in region)


def _aggregates_over_all_doses(program: tree.Program) -> Iterator[Finding]:
    if not any(map(extreme_over_doses, program.nodes())):
        return
    in_definitions = set(walk(program.definitions.values()))
    for node in walk(program.expressions(), outside_posterior):
        is_open_extreme = isinstance(node, tree.Call) and extreme_over_doses(node) and not node.where
        if is_open_extreme and _is_estimated(children(node)[0]):
            text = quote(program.source, node.span)
            scope = "…" if node in in_definitions else "admissible"
            yield Finding(
                "aggregate-over-all-doses",
                f"`{text}` runs over all doses, so an inadmissible dose may set it",
                program.source.place(node.span),
                f"say which doses count: `{text[:-1].rstrip()} where {scope})`, or `where true` for all",
            )


@once_per_node
def _is_estimated(node: Node) -> bool:
    """Whether a value differs between doses by way of a supplied or posterior column."""
    if isinstance(node, tree.Name):
        return node.kind in ("column", "draws") and node.name not in BUILT_IN_COLUMNS
    return varies_by_dose(node) and any(map(_is_estimated, children(node)))
