"""A run's sampled columns: draws are added until every Monte Carlo error is small enough."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from doserule.core.errors import Finding
from doserule.core.numbers import show
from doserule.core.values import Numbers
from doserule.inference.chains import CHAINS, POPULATIONS
from doserule.inference.draws_table import estimated_table
from doserule.inference.likelihood import Observations
from doserule.inference.model_access import model_of
from doserule.inference.sampler import FIRST_STEPS, Tick
from doserule.inference.variable_draws import VariableDraws
from doserule.language import tree
from doserule.language.reads import draws_read
from doserule.trial.course import Course
from doserule.trial.doses import Doses
from doserule.trial.history import History
from doserule.trial.table import Column, Table

LARGEST_ERROR = 0.003
_EFFECTIVE = 0.25 / LARGEST_ERROR**2
"""So many effective draws give that error to a probability of one half."""
_MARGIN = 1.15
_MOST_GROWTH = 8
"""The budget: this many times the draws that the sampler expected to need."""
_MOST_NUMBERS = 40_000_000


def sampled_tables(
    program: tree.Program,
    doses: Doses,
    history: History,
    nodes: Sequence[tree.Posterior],
    course: Course | None,
    supplied: Mapping[str, Column],
    effort: int,
    progress: bool,
) -> Iterator[Table]:
    most_steps = max(FIRST_STEPS, _MOST_NUMBERS // (CHAINS * len(doses.labels)))
    shape = (len(doses.labels), len(history))
    counted = {name: np.broadcast_to(values, shape) for name, values in history.columns().items()}
    with _progress(progress) as tick:
        variables = {}
        for name in draws_read(nodes):
            observations = Observations(program, name, doses, course)
            effective = _EFFECTIVE * _MARGIN * effort
            variables[name] = VariableDraws(observations, observations.counts(history), effective, tick)
        for trial in range(len(history)):
            columns = {name: Column(values[:, trial], "data") for name, values in counted.items()}
            steps = 1
            for name, variable in variables.items():
                with model_of(program, name):
                    steps = max(steps, variable.turn_to(trial))
            budget = min(most_steps, *(one.affordable(steps * _MOST_GROWTH) for one in variables.values()))
            steps = min(steps, budget)
            while True:
                table = _estimated(program, doses, variables, steps, {**columns, **supplied}, nodes)
                lacking = max(_shortfall(node, table).max() for node in nodes)
                has_converged = all(variable.has_converged for variable in variables.values())
                if lacking * effort <= 1 or steps == budget or not has_converged:
                    break
                steps = min(budget, math.ceil(steps * lacking * effort * _MARGIN))
            yield _with_doubts(program, table, nodes, variables)


def _estimated(
    program: tree.Program,
    doses: Doses,
    variables: Mapping[str, VariableDraws],
    steps: int,
    supplied: Mapping[str, Column],
    nodes: Sequence[tree.Posterior],
) -> Table:
    draws = {}
    for name, variable in variables.items():
        with model_of(program, name):
            draws[name] = variable.draws(steps)
    # A population counts as one chain, so R-hat compares samples that are truly independent.
    chains = (steps * CHAINS // POPULATIONS,) * POPULATIONS
    return estimated_table(program, doses, draws, chains, supplied, nodes, origin="model")


def _shortfall(node: tree.Posterior, table: Table) -> Numbers:
    """How many times as many draws each dose's value needs."""
    column = table.columns[node.column]
    assert column.mcse is not None
    assert column.ess is not None
    shortfall = (column.mcse / LARGEST_ERROR) ** 2
    if node.statistic != "p":
        # Its scale is the rule's own, so it may instead rest on as many draws as a probability does.
        shortfall = np.fmin(shortfall, _EFFECTIVE / column.ess)
    return np.nan_to_num(shortfall)


def _with_doubts(
    program: tree.Program,
    table: Table,
    nodes: Sequence[tree.Posterior],
    variables: Mapping[str, VariableDraws],
) -> Table:
    findings, distrusted = list(table.findings), set(table.distrusted)
    advice = "check the prior and the data; if they are as intended, fit the model elsewhere and supply draws"
    doubts = {name: variable.doubt for name, variable in variables.items() if variable.doubt}
    for name, doubt in doubts.items():
        place = program.source.place(program.models[name].span)
        findings.append(Finding("fit-not-converged", f"the fit of `{name}` {doubt}", place, advice))
        distrusted.update(node.column for node in nodes if name in draws_read([node]))
    inexact = [node.column for node in nodes if _shortfall(node, table).max() > 1]
    if inexact and not doubts:
        message = f"the draws ran out while the error of `{inexact[0]}` was above {show(LARGEST_ERROR)}"
        findings.append(Finding("fit-not-converged", message, advice=advice))
    return table._replace(findings=tuple(findings), distrusted=frozenset(distrusted.union(inexact)))


@contextmanager
def _progress(is_shown: bool) -> Iterator[Tick]:
    if not is_shown:
        yield lambda: None
        return
    from tqdm import tqdm

    with tqdm(bar_format="fitting the model: {n:,} sweeps [{elapsed}]", leave=False, delay=1) as bar:
        yield bar.update
