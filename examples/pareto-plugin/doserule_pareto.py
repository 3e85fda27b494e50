"""`select by pareto(BENEFIT, RISK)`: the candidates that no other candidate beats."""

import numpy as np
from numpy.typing import NDArray

from doserule.plugins import TRUE, Selector, Type, compare


def pareto(
    candidates: NDArray[np.bool_], benefit: NDArray[np.float64], risk: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Every array is (doses, tables)."""
    kept = candidates.copy()
    for rival in range(len(candidates)):
        # `compare` is the rule's own comparison, so values that tie there tie here.
        no_better = (compare(benefit, "<=", benefit[rival]) == TRUE) & (
            compare(risk, ">=", risk[rival]) == TRUE
        )
        worse = (compare(benefit, "<", benefit[rival]) == TRUE) | (compare(risk, ">", risk[rival]) == TRUE)
        kept &= ~(candidates[rival] & no_better & worse)
    return kept


PARETO = Selector(
    "pareto",
    pareto,
    arguments=(Type.NUMBER, Type.NUMBER),
    wording="each dose that no other dominates, where {0} should be high and {1} low",
)
