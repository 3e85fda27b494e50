"""The columns that a trace has from draws. Without the draws, their figures are held against each other."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from doserule.audit.differences import ROUNDING
from doserule.audit.stored_table import figures, names_from
from doserule.core.values import Numbers
from doserule.language import tree
from doserule.language.queries import is_probability
from doserule.records.curve import CurvePoint
from doserule.records.fault import Fault
from doserule.records.trace import Trace
from doserule.trial.table import Column


def drawn_columns(trace: Trace, nodes: Mapping[str, tree.Posterior]) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    names = names_from(trace, "draws")
    for name in names:
        values, mcse, ess = (figures(trace, field, name) for field in ("values", "mcse", "ess"))
        total = float(figures(trace, "draws", names[0])[0])
        if not (1 <= total < 2**53 and total.is_integer()):
            raise Fault("this is no number of draws", f"table[0].draws.{names[0]}")
        # The estimator of effective size has this ceiling.
        wrong = (ess <= 0) | (ess > total * max(1, math.log10(total)) * (1 + ROUNDING))
        wrong |= (mcse < 0) | np.where(np.isnan(ess), mcse > 0, np.isnan(mcse))
        if is_probability(nodes[name]):
            wrong |= (values < 0) | (values > 1 + ROUNDING) | (mcse > 1)
        if nodes[name].statistic == "p":
            wrong |= _is_no_share(values, mcse, ess, total)
        if wrong.any():
            message = f"no draws give this value of `{name}` with this error and this effective size"
            raise Fault(message, f"table[{wrong.argmax()}]")
        columns[name] = Column(values, "draws", mcse, ess, draws=np.full(len(values), total))
    return columns


def _is_no_share(values: Numbers, mcse: Numbers, ess: Numbers, total: float) -> Any:
    variance = values * (1 - values) * total / (total - 1)
    expected = np.where(variance > 0, np.sqrt(variance / ess), 0.0)
    is_count = np.abs(values - np.round(values * total) / total) <= ROUNDING
    fits = np.isnan(mcse) | (np.abs(mcse - expected) <= ROUNDING)
    return ~np.isnan(values) & ~(is_count & fits)


def stored_curve(trace: Trace) -> dict[str, Numbers]:
    """As `Table.curve`."""
    if trace.curve is None:
        return {}
    points = trace.curve.points
    names = [name for name in CurvePoint.model_fields if name != "dose"]
    curve = {name: np.array([getattr(point, name) for point in points]) for name in names}
    are_shares = all(((values >= 0) & (values <= 1 + ROUNDING)).all() for values in curve.values())
    if len(points) != len(trace.table) or not are_shares or (curve["low"] > curve["high"]).any():
        raise Fault("no posterior gives this curve", "curve.points")
    return curve
