"""Posterior quantities from draws, with checks of the chains, and of the draws against the model."""

from collections.abc import Mapping, Sequence

import numpy as np

from doserule.core.errors import Finding, Place
from doserule.core.numbers import show
from doserule.evidence.probability_checks import UNRELIABLE_DRAWS, check_overdose_order
from doserule.evidence.supplied import Draws, Evidence
from doserule.inference.draws_table import estimated_table
from doserule.inference.fitting import can_calculate, model_columns, model_of
from doserule.language import tree
from doserule.trial.doses import Doses
from doserule.trial.table import Column, Table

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
    table = estimated_table(program, doses, variables, draws.chains, evidence.columns, nodes, origin="draws")
    columns, findings, distrusted = table.columns, list(table.findings), set(table.distrusted)
    if any(finding.code == UNRELIABLE_DRAWS for finding in evidence.findings):
        distrusted |= set(columns)
    if "overdose" in columns:
        place = Place(next(given.name for given in evidence.inputs if given.role == "draws"))
        findings += check_overdose_order(doses, columns["overdose"].values, place)

    calculable = [node for node in nodes if can_calculate(program, node)]
    if calculable and any(given.role == "data" for given in evidence.inputs):
        exact = model_columns(program, doses, evidence.columns, calculable)
        mismatch = model_mismatch(doses, calculable, columns, exact)
        findings += [mismatch] if mismatch else []
        distrusted |= set(columns) if mismatch else set()
    return table._replace(
        columns={**evidence.columns, **columns}, distrusted=frozenset(distrusted), findings=tuple(findings)
    )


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
