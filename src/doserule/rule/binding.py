"""Binding a rule to its evidence: what it needs, where each name comes from, and what is missing."""

from collections.abc import Container, Iterable, Mapping, Sequence

from doserule.core.errors import Problem, did_you_mean
from doserule.core.quantities import PROBABILITIES
from doserule.core.values import Type, Values, type_of
from doserule.core.words import listed
from doserule.evidence.needs import Needs
from doserule.evidence.scales import Yardsticks
from doserule.evidence.supplied import Evidence
from doserule.inference.fitting import can_calculate, lacks_joint_draws, model_tables
from doserule.language import tree
from doserule.language.checks.control import lacks_overdose_control
from doserule.language.compiler import refuse_if_any
from doserule.language.expressions import SETS
from doserule.language.queries import events, is_probability, quantity_of
from doserule.language.reads import columns_read, draws_read, posterior_definitions
from doserule.language.tree import Node, quote, walk
from doserule.language.typecheck import Typing
from doserule.trial.columns import COUNT_COLUMNS, NEEDS_ORDER
from doserule.trial.course import Course
from doserule.trial.doses import Doses
from doserule.trial.history import History
from doserule.trial.table import Table


def needs_of(program: tree.Program) -> Needs:
    suppliable = posterior_definitions(program)
    read = {
        name: use for name, use in columns_read(program.expressions()).items() if isinstance(use, tree.Name)
    }
    columns = {name: program.types.get(name) for name in (*read, *suppliable)}
    names = [node for node in program.nodes() if isinstance(node, tree.Name)]
    named = {node.name for node in names if node.kind != "draws"}
    drugs = [drug.name for drug in program.doses.drugs] if program.doses else []
    return Needs(
        program.doses,
        columns,
        probabilities=frozenset(name for name, use in {**read, **suppliable}.items() if is_probability(use)),
        events=events(program),
        variables=frozenset(node.name for node in names if node.kind == "draws"),
        computed=frozenset((program.definitions.keys() | named) - columns.keys() - {"dose", *SETS, *drugs}),
        watches_overdose="overdose" not in columns
        and any(lacks_overdose_control(program, decision) for decision in program.decisions),
        yardsticks=Yardsticks(program).of,
        groups=program.groups.names if program.groups else (),
        outcomes=frozenset(model.events for model in program.models.values()) - {"dlt"},
        borrowed_outcomes=frozenset(m.events for m in program.models.values() if m.settings.borrows)
        - {"dlt"},
        window=program.window,
    )


def tabulate(program: tree.Program, evidence: Evidence, effort: int = 1, progress: bool = False) -> Table:
    """The table for a run, or a refusal that names everything that the evidence lacks."""
    sources: dict[str, str] = {given.role: given.name for given in evidence.inputs}

    def is_drawn(node: tree.Posterior) -> bool:
        if evidence.draws is None or not _is_complete([node.argument], evidence.columns):
            return False
        from doserule.inference.from_draws import rests_on_draws

        return rests_on_draws(program, evidence, node)

    def can_work_out(node: tree.Posterior) -> bool:
        if not _is_complete([node.argument], evidence.columns):
            return False
        return is_drawn(node) or ("data" in sources and can_calculate(program, node))

    nodes: dict[str, tree.Posterior] = {}
    problems = []
    for name, definition in posterior_definitions(program).items():
        parts = walk([definition.body], lambda n: not isinstance(n, (tree.Defined, tree.Posterior)))
        own = [part for part in parts if isinstance(part, tree.Posterior)]
        if name not in evidence.columns:
            nodes |= {node.column: node for node in own if can_work_out(node)}
        elif all(is_drawn(node) or (quantity_of(node) and can_work_out(node)) for node in own):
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
        table = with_fitted(program, table, evidence.course or Course(), rest, effort, progress)
    return table


def with_fitted(
    program: tree.Program,
    table: Table,
    course: Course,
    nodes: Sequence[tree.Posterior],
    effort: int = 1,
    progress: bool = False,
) -> Table:
    """The table, with the columns that the rule's models give for this trial."""
    outcomes = [model.events for model in program.models.values()]
    history = History.of_course(course, len(table.doses.labels), [*outcomes, "pending"])
    (fit,) = model_tables(
        program,
        table.doses,
        history,
        nodes,
        course=course,
        supplied=table.columns,
        effort=effort,
        progress=progress,
    )
    return Table(
        table.doses,
        {**table.columns, **fit.columns},
        {**table.sketches, **fit.sketches},
        table.distrusted | fit.distrusted,
        table.findings + fit.findings,
        table.curve or fit.curve,
    )


def posterior_nodes(program: tree.Program) -> dict[str, tree.Posterior]:
    """Each posterior function, under the name of its column."""
    return {node.column: node for node in program.nodes() if isinstance(node, tree.Posterior)}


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
    if name in NEEDS_ORDER and (name != "streak" or "data" in sources):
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
    elif not advice and "data" in sources and name not in PROBABILITIES:
        advice = f"add a `{name}` column to the trial data, or name its header with --column {name}=HEADER"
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
    elif lacks_joint_draws(program, node):
        reason = "the model gives each dose apart, so it cannot join doses in one posterior function"
        advice = "give posterior draws with --draws"
    elif lacking := [name for name in columns_read([node.argument]) if name not in evidence.columns]:
        reason, advice = f"there is no column `{lacking[0]}`", "add it to the data, or to a --summary"
    elif program.models and (unknown := [name for name in draws_read([node]) if name not in program.models]):
        reason = f"no model gives `{unknown[0]}`"
        advice = did_you_mean(unknown[0], program.models) or (
            f"add one, as in `model {unknown[0]} = beta(a = 1, b = 1, events = …)`, or give --draws"
        )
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
