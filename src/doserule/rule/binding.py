"""Binding a rule to its evidence: what it needs, where each name comes from, and what is missing."""

from collections.abc import Container, Iterable, Mapping

from doserule.core.errors import Problem, did_you_mean
from doserule.core.values import Type, Values, type_of
from doserule.core.words import listed
from doserule.evidence.needs import Needs
from doserule.evidence.supplied import Evidence
from doserule.inference.fitting import can_calculate, model_columns
from doserule.language import tree
from doserule.language.compiler import refuse_if_any
from doserule.language.expressions import SETS
from doserule.language.queries import events, is_probability
from doserule.language.reads import columns_read, draws_read, posterior_definitions
from doserule.language.tree import Node, quote, walk
from doserule.language.typecheck import Typing
from doserule.trial.columns import COHORT_COLUMNS, COUNT_COLUMNS
from doserule.trial.doses import Doses
from doserule.trial.table import Table


def needs_of(program: tree.Program) -> Needs:
    types, suppliable = Typing(program, program.doses), posterior_definitions(program)
    read = {
        name: use for name, use in columns_read(program.expressions()).items() if isinstance(use, tree.Name)
    }
    columns = {name: types.columns.get(name) for name in read} | {
        name: types.of[one] for name, one in suppliable.items()
    }
    named = {
        node.name
        for node in walk(program.expressions())
        if isinstance(node, tree.Name) and node.kind != "draws"
    }
    return Needs(
        program.doses,
        columns,
        probabilities=frozenset(name for name, use in {**read, **suppliable}.items() if is_probability(use)),
        events=events(program),
        variables=frozenset(draws_read(program.expressions())),
        computed=frozenset((program.definitions.keys() | named) - columns.keys() - {"dose", *SETS}),
    )


def tabulate(program: tree.Program, evidence: Evidence) -> Table:
    """The table for a run, or a refusal that names everything that the evidence lacks."""
    sources: dict[str, str] = {given.role: given.name for given in evidence.inputs}
    variables = (
        {*evidence.draws.variables, *["tox"] * bool(evidence.draws.parameters)} if evidence.draws else set()
    )

    def is_drawn(node: tree.Posterior) -> bool:
        return draws_read([node]).keys() <= variables and _is_complete([node.argument], evidence.columns)

    def can_work_out(node: tree.Posterior) -> bool:
        return is_drawn(node) or ("data" in sources and can_calculate(program, node))

    nodes: dict[str, tree.Posterior] = {}
    problems = []
    for name, definition in posterior_definitions(program).items():
        own = [
            n
            for n in walk([definition.body], lambda n: not isinstance(n, tree.Defined))
            if isinstance(n, tree.Posterior)
        ]
        if name not in evidence.columns:
            nodes |= {node.column: node for node in own if can_work_out(node)}
        elif all(map(can_work_out, own)):
            means = sources.get("draws") or f"the model and {sources['data']}"
            message = f"`{name}` is supplied by {sources['summary']}, and can also be calculated from {means}"
            problems.append(program.source.problem(definition.span, message, "leave out one of the two"))
    for name, use in columns_read(program.clause_expressions(), evidence.columns).items():
        if name not in evidence.columns and name not in nodes:
            problems.append(_missing(program, use, evidence, sources))
    refuse_if_any(problems)

    table, drawn = Table(evidence.doses, evidence.columns), list(filter(is_drawn, nodes.values()))
    if evidence.draws and drawn:
        from doserule.inference.from_draws import table_from_draws

        types_of(program, evidence.doses, {name: column.values for name, column in evidence.columns.items()})
        table = table_from_draws(program, evidence, evidence.draws, drawn)
    if rest := [node for node in nodes.values() if node not in drawn]:
        table = table._replace(
            columns={**table.columns, **model_columns(program, table.doses, table.columns, rest)}
        )
    return table


def types_of(
    program: tree.Program, doses: Doses, columns: Mapping[str, Values]
) -> Mapping[Node, Type | None]:
    """The type of every node, now that each column has one. Refused if they do not fit the rule."""
    typing = Typing(program, doses, {name: type_of(values) for name, values in columns.items()})
    for name, definition in program.definitions.items():
        if name in columns and typing.of[definition] not in (None, type_of(columns[name])):
            message = f"the supplied `{name}` is not of the type that this definition gives"
            typing.problems.append(program.source.problem(definition.span, message))
    refuse_if_any(typing.problems)
    return typing.of


def computable_definitions(program: tree.Program, columns: Container[str]) -> list[tree.Defined]:
    """All but those that no decision uses and that the evidence does not cover."""
    if _is_complete(program.definitions.values(), columns):
        return list(program.definitions.values())
    return [one for one in program.definitions.values() if _is_complete([one], columns)]


def _is_complete(expressions: Iterable[Node], columns: Container[str]) -> bool:
    return all(name in columns for name in columns_read(expressions, columns))


def _missing(program: tree.Program, use: Node, evidence: Evidence, sources: Mapping[str, str]) -> Problem:
    if isinstance(use, tree.Posterior):
        return _cannot_work_out(program, use, evidence, sources)
    name = quote(program.source, use.span).lower()
    if name in COHORT_COLUMNS:
        where = f"{sources['data']} has none" if "data" in sources else "no --data is given"
        message = f"`{name}` needs trial data with a `cohort` column, and {where}"
        return program.source.problem(
            use.span, message, "the order of cohorts is never guessed from the rows"
        )
    known = [*(header.lower() for header in evidence.headers), *program.definitions, "dose", "level"]
    known += [*evidence.columns, *(decision.name for decision in program.decisions)]
    advice = did_you_mean(name, set(known) - {name})
    if name in COUNT_COLUMNS:
        advice = "give the patients and DLTs with --data"
    elif name == "tox":
        advice = "`tox` has a value in each draw: use it as in `define overdose = P(tox >= 0.33)`"
    elif not advice and "summary" in sources:
        advice = (
            f"its columns are {listed(evidence.headers[:20])}\nto use one of them, add --column {name}=HEADER"
        )
    elif not advice:
        advice = f"supply it with --summary, or define it, as in `define {name} = P(tox >= 0.33)`"
    where = sources.get("summary") or "the evidence"
    return program.source.problem(use.span, f"there is no column `{name}` in {where}", advice)


def _cannot_work_out(
    program: tree.Program, node: tree.Posterior, evidence: Evidence, sources: Mapping[str, str]
) -> Problem:
    name = next(
        n
        for n, one in program.definitions.items()
        if one.body.span.start <= node.span.start < one.body.span.end
    )
    if evidence.draws:
        lacking = [
            f"`{variable}`" for variable in draws_read([node]) if variable not in evidence.draws.variables
        ]
        reason = (
            f"{sources['draws']} has no draws of {listed(lacking)}" if lacking else "it uses a missing column"
        )
        advice = "to name the columns that hold them, add --column NAME=HEADER"
    elif program.model and program.model.settings.can_fit and not can_calculate(program, node):
        reason = "a model gives only `mean`, `sd`, `median` and `quantile` of `tox`, and `P` of its intervals"
        advice = "give posterior draws with --draws"
    elif "data" in sources and "summary" not in sources:
        reason = "trial data needs a `model` with a prior in the rule"
        advice = "add one, such as `model blrm(reference = …, prior = normal(mean = […], sd = […]))`"
    else:
        reason = (
            f"{sources['summary']} has no column `{name}`" if "summary" in sources else "there are no draws"
        )
        others = "--data or --draws" if can_calculate(program, node) else "--draws"
        advice = did_you_mean(name, evidence.headers) or f"add --column {name}=HEADER, or give {others}"
    return program.source.problem(node.span, f"cannot work out `{name}`: {reason}", advice)
