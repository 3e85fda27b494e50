"""Posterior columns from draws: the one path for users' draws and for a sampled model's."""

from collections.abc import Container, Mapping, Sequence
from itertools import product

import numpy as np

from doserule.core.values import TRUE, UNKNOWN, Numbers, Values
from doserule.engine.selection import evaluators
from doserule.inference import draw_estimates, reliability
from doserule.language import tree
from doserule.language.bands import shown_bands
from doserule.language.queries import quantity_of, variable_of
from doserule.language.reads import draws_read
from doserule.trial.doses import Doses
from doserule.trial.table import Column, Origin, Table

_INTERVAL = np.array([0.025, 0.975])
_MOST_SORTED = 50_000
"""Draws behind the ends of a curve's interval, which are only shown."""


def estimated_table(
    program: tree.Program,
    doses: Doses,
    variables: Mapping[str, Numbers],
    chains: tuple[int, ...],
    supplied: Mapping[str, Column],
    nodes: Sequence[tree.Posterior],
    *,
    origin: Origin = "model",
    checked: Container[str] = (),
) -> Table:
    """The nodes' columns, from draws as (doses, draws): chains of these lengths, one after another.

    `supplied` has the other columns that a posterior expression may read. They are not in the result.
    `checked` names the variables whose chains are checked here. A model's sampler checks its own.
    """
    inputs = {**{name: column.values[:, None] for name, column in supplied.items()}, **variables}
    total = np.full(len(doses.labels), float(sum(chains)))
    doubts = {}
    for name in draws_read(nodes):
        if name in checked:
            doubts[name] = reliability.about_variable(name, variables[name], chains, doses)
    columns, sketches, distrusted = {}, {}, set()
    for node in nodes:
        estimate = _estimate(program, doses, inputs, node, chains, batched=origin == "model")
        columns[node.column] = Column(estimate.value, origin, estimate.mcse, estimate.ess, draws=total)
        sketches[node.column] = estimate.sketch
        too_few = reliability.too_few_effective(node.column, estimate.ess, doses)
        doubts[node.column] = reliability.Doubts(estimate.rhat, too_few)
        if any(doubts[name].distrusted for name in (node.column, *draws_read([node])) if name in doubts):
            distrusted.add(node.column)
    findings = reliability.findings_of(doubts, doses)
    curve = curve_of(program, variables["tox"]) if "tox" in variables else {}
    return Table(doses, columns, sketches, frozenset(distrusted), tuple(findings), curve)


def curve_of(program: tree.Program, tox: Numbers) -> dict[str, Numbers]:
    """`Table.curve`, from draws as (doses, draws)."""
    # Dose by dose, since working copies of them all would take more memory than the draws do.
    spaced = tox[:, :: -(-tox.shape[1] // _MOST_SORTED)]
    ranks = np.arange(spaced.shape[1])
    low, high = np.array([np.interp(_INTERVAL * ranks[-1], ranks, np.sort(row)) for row in spaced]).T
    curve = {"mean": tox.mean(axis=1), "low": low, "high": high}
    for name, region in shown_bands(program).items():
        curve[name] = np.zeros(len(tox))
        for part, (dose, row) in product(region, enumerate(tox)):
            above = row >= part.low if part.includes_low else row > part.low
            below = row <= part.high if part.includes_high else row < part.high
            curve[name][dose] += np.count_nonzero(above & below) / len(row)
    return curve


def _estimate(
    program: tree.Program,
    doses: Doses,
    inputs: Mapping[str, Values],
    node: tree.Posterior,
    chains: tuple[int, ...],
    *,
    batched: bool,
) -> draw_estimates.DrawEstimate:
    """The inside of a posterior function is evaluated as any expression is, with the draws as the batch."""
    is_event = node.statistic == "p"
    if not is_event and quantity_of(node) and (name := variable_of(node)):
        # A variable alone needs no copy of its draws.
        return draw_estimates.estimate(node.statistic, inputs[name], chains, node.share, batched=batched)
    values = np.empty((len(doses.labels), sum(chains)), bool if is_event else float)
    unknown = np.zeros(len(doses.labels), bool)
    for part, evaluate in evaluators(program, doses, inputs):
        found = evaluate(node.argument)
        values[:, part] = found == TRUE if is_event else found
        if is_event:
            unknown |= (found == UNKNOWN).any(axis=1)
    estimate = draw_estimates.estimate(node.statistic, values, chains, node.share, batched=batched)
    for figures in estimate[:4]:
        figures[unknown] = np.nan
    return estimate
