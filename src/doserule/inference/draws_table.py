"""Posterior columns from draws: the one path for users' draws and for a sampled model's."""

from collections.abc import Mapping, Sequence

import numpy as np

from doserule.core.errors import Finding
from doserule.core.numbers import show
from doserule.core.values import TRUE, UNKNOWN, Numbers, Values
from doserule.engine.selection import evaluators
from doserule.inference import draw_estimates
from doserule.language import tree
from doserule.language.bands import shown_bands
from doserule.language.reads import draws_read
from doserule.trial.doses import Doses
from doserule.trial.table import Column, Origin, Table

RHAT_NOTED = 1.01
RHAT_DISTRUSTED = 1.05


def estimated_table(
    program: tree.Program,
    doses: Doses,
    variables: Mapping[str, Numbers],
    chains: tuple[int, ...],
    supplied: Mapping[str, Column],
    nodes: Sequence[tree.Posterior],
    *,
    origin: Origin = "model",
) -> Table:
    """The nodes' columns, from draws as (doses, draws): chains of these lengths, one after another.

    `supplied` has the other columns that a posterior expression may read. They are not in the result.
    """
    inputs = {**{name: column.values[:, None] for name, column in supplied.items()}, **variables}
    rhats = {name: draw_estimates.rhat(variables[name], chains) for name in draws_read(nodes)}
    total = np.full(len(doses.labels), float(sum(chains)))
    columns, sketches, distrusted = {}, {}, set()
    for node in nodes:
        estimate = _estimate(program, doses, inputs, node, chains)
        columns[node.column] = Column(estimate.value, origin, estimate.mcse, estimate.ess, draws=total)
        sketches[node.column], rhats[node.column] = estimate.sketch, estimate.rhat
        if any((rhats[name] > RHAT_DISTRUSTED).any() for name in (node.column, *draws_read([node]))):
            distrusted.add(node.column)
    findings = _rhat_findings(doses, rhats) if nodes else []
    curve = curve_of(program, variables["tox"]) if "tox" in variables else {}
    return Table(doses, columns, sketches, frozenset(distrusted), tuple(findings), curve)


def curve_of(program: tree.Program, tox: Numbers) -> dict[str, Numbers]:
    """`Table.curve`, from draws as (doses, draws)."""
    low, high = np.quantile(tox, [0.025, 0.975], axis=1)
    curve = {"mean": tox.mean(axis=1), "low": low, "high": high}
    for name, region in shown_bands(program).items():
        curve[name] = np.zeros(len(tox))
        for part in region:
            above = tox >= part.low if part.includes_low else tox > part.low
            below = tox <= part.high if part.includes_high else tox < part.high
            curve[name] += np.count_nonzero(above & below, axis=1) / tox.shape[1]
    return curve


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
