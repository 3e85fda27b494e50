"""A seeded search of trial data, for rules whose models or doses differ, which no summary can show."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from doserule.authoring.search import SEED, Batch
from doserule.authoring.shared_summary import COUNTS
from doserule.authoring.witness import disagreements, witness_of
from doserule.core.values import Values, truths
from doserule.engine.selection import Outcomes, decide_batch
from doserule.inference.fitting import can_calculate, from_model
from doserule.language import tree
from doserule.language.reads import columns_read
from doserule.trial.doses import Doses, dose_key, unit_key

_COHORTS, _SIZE = 8, 3
_CELLS = 1_000
"""Doses × data sets, for each number of cohorts. Every data set costs a fit."""


def search_trials(programs: Sequence[tree.Program]) -> Iterator[Batch]:
    """Batch after batch, from one cohort up. Nothing, unless trial data is all that both rules need."""
    stated = [program.doses or other.doses for program, other in (programs, programs[::-1])]
    grids = [doses for doses in stated if doses]
    if not grids or not all(map(_needs_only_data, programs)):
        return
    shared = np.array([label for label in grids[0].labels if dose_key(label) in grids[1].positions()])
    if not len(shared) or len({unit_key(doses.unit) for doses in grids if doses.unit}) > 1:
        return
    random, count = np.random.default_rng(SEED), max(2, _CELLS // len(shared))
    for cohorts in range(1, _COHORTS + 1):
        steps = random.choice([-1, 0, 1, 1, 1, 2], (cohorts, count))
        # Only the longer trials may start high, so that a difference early in a real trial is shown first.
        steps[0] = random.integers(len(shared), size=count) * (random.random(count) < 0.3 * (cohorts > 4))
        levels = steps.cumsum(axis=0).clip(0, len(shared) - 1)
        toxic = random.binomial(_SIZE, random.choice([0.05, 0.2, 0.4], count), (cohorts, count))
        distinct = np.unique([levels, toxic], axis=2)
        given, dlts = shared[distinct[0]], distinct[1] + 0.0
        outcomes = [_decided(*own, given, dlts) for own in zip(programs, grids, strict=True)]
        found = np.flatnonzero(disagreements(programs, grids, outcomes))
        if not len(found):
            yield Batch(dlts.shape[1], None)
            continue
        best = found[dlts[:, found].sum(axis=0).argmin()]
        columns = {"cohort": np.arange(1.0, cohorts + 1), "dose": given[:, best]}
        yield Batch(
            dlts.shape[1],
            witness_of("data", columns | {"n": np.full(cohorts, _SIZE + 0.0), "dlt": dlts[:, best]}),
        )


def _needs_only_data(program: tree.Program) -> bool:
    return all(
        can_calculate(program, use) if isinstance(use, tree.Posterior) else name in COUNTS
        for name, use in columns_read(program.clause_expressions()).items()
    )


def _decided(program: tree.Program, doses: Doses, given: Values, dlts: Values) -> Mapping[str, Outcomes]:
    """`given` and `dlts` are the dose and the DLTs of each cohort, as (cohorts, data sets)."""
    positions = doses.positions()
    levels = np.vectorize(lambda label: positions[dose_key(label)])(given)
    treated = levels[:, None] == np.arange(len(doses.labels))[:, None]
    cohorts = treated.sum(axis=0) + 0.0
    columns = {
        "n": _SIZE * cohorts,
        "dlt": (treated * dlts[:, None]).sum(axis=0),
        "current": truths(treated[-1]),
        "cohorts": cohorts,
        "last_n": np.full((1, 1), _SIZE + 0.0),
        "last_dlt": dlts[-1:],
    }
    uses = columns_read(program.clause_expressions()).values()
    if nodes := [use for use in uses if isinstance(use, tree.Posterior)]:
        estimates = from_model(program, doses, columns["n"], columns["dlt"], nodes)
        columns |= {name: values for name, (values, _) in estimates.items()}
    return decide_batch(program, doses, columns)
