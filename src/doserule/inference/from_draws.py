"""Posterior quantities from a user's draws, which the rule's models complete and check."""

from collections.abc import Mapping, Sequence

import numpy as np

from doserule.core.errors import Finding, Place
from doserule.core.numbers import show
from doserule.core.values import Numbers
from doserule.evidence.probability_checks import UNRELIABLE_DRAWS, check_overdose_order
from doserule.evidence.supplied import Draws, Evidence
from doserule.inference.draws_table import estimated_table
from doserule.inference.fitting import can_calculate, model_draws, model_of, model_tables
from doserule.language import tree
from doserule.language.queries import quantity_of
from doserule.language.reads import draws_read
from doserule.trial.doses import Doses
from doserule.trial.history import History
from doserule.trial.table import Column, Table

_MISMATCH_ERRORS = 4.5
"""Standard errors. Many values are compared at once, and their errors are themselves estimates."""
_MISMATCH_DRAWS = 3
"""Effective draws. A rare event's count is far from normal, and may be off by this many besides."""


def rests_on_draws(program: tree.Program, evidence: Evidence, node: tree.Posterior) -> bool:
    """Whether the draws have some of its variables, and the rule's models can fit any others."""
    if evidence.draws is None:
        return False
    names, supplied = draws_read([node]).keys(), _supplied(evidence.draws)
    if names <= supplied:
        return True
    return bool(names & supplied) and all(_can_fit(program, evidence, name) for name in names - supplied)


def table_from_draws(
    program: tree.Program, evidence: Evidence, draws: Draws, nodes: Sequence[tree.Posterior]
) -> Table:
    """The evidence's columns and the nodes', which must each rest on the draws."""
    doses, variables = evidence.doses, _variables(program, evidence, draws, nodes)
    table = estimated_table(
        program,
        doses,
        variables,
        draws.chains,
        evidence.columns,
        nodes,
        origin="draws",
        checked=_supplied(draws),
    )
    findings = list(table.findings)
    if "overdose" in table.columns:
        place = Place(next(given.name for given in evidence.inputs if given.role == "draws"))
        findings += check_overdose_order(doses, table.columns["overdose"].values, place)
    mismatch = cross_check(program, evidence, nodes, table.columns)
    if mismatch:
        findings.append(mismatch)
    if mismatch or any(finding.code == UNRELIABLE_DRAWS for finding in evidence.findings):
        table = table._replace(distrusted=frozenset(table.columns))
    return table._replace(columns={**evidence.columns, **table.columns}, findings=tuple(findings))


def cross_check(
    program: tree.Program, evidence: Evidence, nodes: Sequence[tree.Posterior], drawn: Mapping[str, Column]
) -> Finding | None:
    """Hold the columns from draws against the rule's own models, where those can be fitted to the data."""
    # The mean of any other expression may have a tail that makes its stated error too small.
    checked = [
        node
        for node in nodes
        if (node.statistic == "p" or quantity_of(node))
        and can_calculate(program, node)
        and all(_can_fit(program, evidence, name) for name in draws_read([node]))
    ]
    if not checked or evidence.course is None:
        return None
    counted = ["pending", *(program.models[name].events for name in draws_read(checked))]
    history = History.of_course(evidence.course, len(evidence.doses.labels), counted)
    (fit,) = model_tables(
        program, evidence.doses, history, checked, course=evidence.course, supplied=evidence.columns
    )
    converged = [node for node in checked if node.column not in fit.distrusted]
    return _mismatch(evidence.doses, converged, drawn, fit.columns) if converged else None


def _mismatch(
    doses: Doses, nodes: Sequence[tree.Posterior], drawn: Mapping[str, Column], fitted: Mapping[str, Column]
) -> Finding | None:
    """The largest difference between draws and the model, if Monte Carlo error cannot explain it."""
    sizes = [size for column in drawn.values() for size in (column.ess, column.draws) if size is not None]
    fewest_effective = np.nanmin(sizes)
    excess = {}
    for node in nodes:
        column, truth = drawn[node.column], fitted[node.column]
        error = column.mcse if column.mcse is not None else np.nan
        slack = _MISMATCH_DRAWS / fewest_effective
        if node.statistic == "p":
            # The draws' own error is too small where they have missed an event, so the truth's counts too.
            error = np.fmax(error, np.sqrt(truth.values * (1 - truth.values) / fewest_effective))
        else:
            slack /= 10
        if truth.mcse is not None:
            error = np.hypot(error, truth.mcse)
            slack += _MISMATCH_DRAWS / np.nanmin([truth.ess, truth.draws])
        allowed = _MISMATCH_ERRORS * error + slack
        excess[node.column] = np.nan_to_num(np.abs(column.values - truth.values) / allowed)
    name = max(excess, key=lambda name: excess[name].max())
    index = int(excess[name].argmax())
    if excess[name][index] <= 1:
        return None
    return Finding(
        "draws-differ-from-model",
        f"`{name}` at {doses.named(index)} is {show(drawn[name].values[index], 3)} in the draws, but "
        f"{show(fitted[name].values[index], 3)} under the model: more than Monte Carlo error",
        advice="check that the fit used this prior, this reference dose and these data",
    )


def _supplied(draws: Draws) -> set[str]:
    return {*draws.variables, "tox"} if draws.parameters else set(draws.variables)


def _can_fit(program: tree.Program, evidence: Evidence, name: str) -> bool:
    model = program.models.get(name)
    if model is None or evidence.course is None:
        return False
    return model.settings.can_fit and model.events in evidence.columns


def _variables(
    program: tree.Program, evidence: Evidence, draws: Draws, nodes: Sequence[tree.Posterior]
) -> dict[str, Numbers]:
    variables = dict(draws.variables)
    if draws.parameters:
        with model_of(program) as model:
            variables["tox"] = model.settings.tox_from_parameters(evidence.doses, draws.parameters)
    # Separate models are independent, so a fitted variable's draws pair with the supplied ones in any order.
    for name in draws_read(nodes):
        if name not in variables:
            assert evidence.course is not None
            variables[name] = model_draws(program, evidence.doses, evidence.course, name, sum(draws.chains))
    return variables
