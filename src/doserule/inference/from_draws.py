"""Posterior quantities from draws, with checks of the chains, and of the draws against the model."""

from collections.abc import Mapping, Sequence

import numpy as np

from doserule.core.errors import Finding, Place
from doserule.core.numbers import show
from doserule.core.values import TRUE, UNKNOWN, Numbers, Values
from doserule.engine.selection import evaluators
from doserule.evidence.probability_checks import check_overdose_order
from doserule.evidence.supplied import Draws, Evidence
from doserule.inference import draw_estimates
from doserule.inference.fitting import can_calculate, model_columns, model_of
from doserule.language import tree
from doserule.language.reads import draws_read
from doserule.trial.doses import Doses
from doserule.trial.table import Column, Table

RHAT_NOTED = 1.01
RHAT_DISTRUSTED = 1.05
_MISMATCH_ERRORS = 4.5
"""Standard errors. Many values are compared at once, and their errors are themselves estimates."""
_MISMATCH_DRAWS = 3
"""Effective draws. A rare event's count is far from normal, and may be off by this many besides."""


def table_from_draws(
    program: tree.Program, evidence: Evidence, draws: Draws, nodes: Sequence[tree.Posterior]
) -> Table:
    doses, variables = evidence.doses, dict(draws.variables)
    if draws.parameters:
        with model_of(program) as model:
            variables["tox"] = model.settings.tox_from_parameters(doses, draws.parameters)
    inputs = {**{name: column.values[:, None] for name, column in evidence.columns.items()}, **variables}
    rhats = {name: draw_estimates.rhat(variables[name], draws.chains) for name in draws_read(nodes)}
    total = np.full(len(doses.labels), float(sum(draws.chains)))
    columns, sketches, distrusted = {}, {}, set()
    for node in nodes:
        estimate = _estimate(program, doses, inputs, node, draws.chains)
        columns[node.column] = Column(estimate.value, "draws", estimate.mcse, estimate.ess, draws=total)
        sketches[node.column], rhats[node.column] = estimate.sketch, estimate.rhat
        if any((rhats[name] > RHAT_DISTRUSTED).any() for name in (node.column, *draws_read([node]))):
            distrusted.add(node.column)
    findings = _rhat_findings(doses, rhats)
    if "overdose" in columns:
        place = Place(next(given.name for given in evidence.inputs if given.role == "draws"))
        findings += check_overdose_order(doses, columns["overdose"].values, place)

    calculable = [node for node in nodes if can_calculate(program, node)]
    if calculable and any(given.role == "data" for given in evidence.inputs):
        exact = model_columns(program, doses, evidence.columns, calculable)
        mismatch = model_mismatch(doses, calculable, columns, exact)
        findings += [mismatch] if mismatch else []
        distrusted |= set(columns) if mismatch else set()
    return Table(doses, {**evidence.columns, **columns}, sketches, frozenset(distrusted), tuple(findings))


def _estimate(
    program: tree.Program,
    doses: Doses,
    inputs: Mapping[str, Values],
    node: tree.Posterior,
    chains: tuple[int, ...],
) -> draw_estimates.DrawEstimate:
    """The inside of a posterior function is evaluated as any expression is, with the draws as the batch."""
    is_event = node.statistic == "p"
    values = np.empty((len(doses.labels), sum(chains)), bool if is_event else float)
    unknown = np.zeros(len(doses.labels), bool)
    for part, evaluate in evaluators(program, doses, inputs):
        found = evaluate(node.argument)
        values[:, part] = found == TRUE if is_event else found
        if is_event:
            unknown |= (found == UNKNOWN).any(axis=1)
    estimate = draw_estimates.estimate(node.statistic, values, chains, node.share)
    for figures in estimate[:4]:
        figures[unknown] = np.nan
    return estimate


def _rhat_findings(doses: Doses, rhats: Mapping[str, Numbers]) -> list[Finding]:
    largest = {name: np.nan_to_num(values, posinf=np.inf) for name, values in rhats.items()}
    name = max(largest, key=lambda name: largest[name].max())
    worst, dose = largest[name].max(), doses.named(int(largest[name].argmax()))
    if worst <= RHAT_NOTED:
        return []
    limit = RHAT_DISTRUSTED if worst > RHAT_DISTRUSTED else RHAT_NOTED
    message = (
        f"R-hat of `{name}` is {show(worst, 4)} at {dose}, above {limit}: the chains may not have converged"
    )
    return [Finding("high-rhat", message, advice="run longer chains")]


def model_mismatch(
    doses: Doses, nodes: Sequence[tree.Posterior], drawn: Mapping[str, Column], exact: Mapping[str, Column]
) -> Finding | None:
    """The largest difference between draws and direct calculation, if Monte Carlo error cannot explain it."""
    sizes = [size for column in drawn.values() for size in (column.ess, column.draws) if size is not None]
    fewest_effective = np.nanmin(sizes)
    excess = {}
    for node in nodes:
        column, truth = drawn[node.column], exact[node.column].values
        error = column.mcse if column.mcse is not None else np.nan
        if node.statistic == "p":
            # The draws' own error is too small where they have missed an event, so the truth's counts too.
            error = np.fmax(error, np.sqrt(truth * (1 - truth) / fewest_effective))
        allowed = _MISMATCH_ERRORS * error + _MISMATCH_DRAWS / fewest_effective * (
            1 if node.statistic == "p" else 0.1
        )
        excess[node.column] = np.nan_to_num(np.abs(column.values - truth) / allowed)
    name = max(excess, key=lambda name: excess[name].max())
    index = int(excess[name].argmax())
    if excess[name][index] <= 1:
        return None
    return Finding(
        "draws-differ-from-model",
        f"`{name}` at {doses.named(index)} is {show(drawn[name].values[index], 3)} in the draws, but "
        f"{show(exact[name].values[index], 3)} under the model: more than Monte Carlo error",
        advice="check that the fit used this prior, this reference dose and these data",
    )
