"""Comparing and ranking combinations of drugs, of which two may have no order between them."""

import numpy as np

from doserule.core.numbers import Operator
from doserule.core.plugin_kinds import Extreme
from doserule.core.values import Flags, Numbers, Truths, truths
from doserule.trial.doses import Doses


def compare_combinations(doses: Doses, left: Numbers, operator: Operator, right: Numbers) -> Truths:
    """`<`, `<=`, `>` or `>=` of combinations that are held as positions from 1. Unordered pairs fail all."""
    relation = doses.above if ">" in operator else doses.above.T
    if "=" in operator:
        relation = relation | np.eye(len(relation), dtype=bool)
    known = ~(np.isnan(left) | np.isnan(right))
    rows, columns = (np.nan_to_num(side, nan=1.0).astype(np.intp) - 1 for side in (left, right))
    holds = relation[rows, columns]
    return truths(holds & known, ~holds & known)


def outermost(doses: Doses, candidates: Flags, end: Extreme) -> Flags:
    """The candidates that no other candidate lies above (for `highest`) or below."""
    beaten_by = doses.above.T if end == "highest" else doses.above
    return np.asarray(candidates & (beaten_by.astype(np.float32) @ candidates.astype(np.float32) == 0))
