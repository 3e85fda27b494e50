"""What the rest of doserule asks of a rule's models."""

from collections.abc import Mapping, Sequence

from doserule.core.values import Numbers
from doserule.inference.model_access import can_calculate, is_sampled, lacks_joint_draws, model_of
from doserule.inference.posterior_columns import BatchFit, model_draws, model_tables
from doserule.inference.predictions import Predictive, model_curve, predictive, prior_conflict
from doserule.language import tree
from doserule.language.queries import quantity_of
from doserule.models.interface import ToxicityModel
from doserule.trial.doses import Doses
from doserule.trial.table import Column

__all__ = [
    "BatchFit",
    "Predictive",
    "can_calculate",
    "is_sampled",
    "lacks_joint_draws",
    "model_curve",
    "model_draws",
    "model_of",
    "model_tables",
    "predictive",
    "prior_conflict",
]


def from_model(
    program: tree.Program,
    doses: Doses,
    n: Numbers,
    dlt: Numbers,
    nodes: Sequence[tree.Posterior],
    *,
    shared_grid: bool = False,
) -> dict[str, tuple[Numbers, Numbers]]:
    """Values and errors as (doses, data sets), for nodes that the model can calculate."""
    from doserule.inference.direct import calculate

    quantities = {node.column: quantity for node in nodes if (quantity := quantity_of(node))}
    with model_of(program) as model:
        assert isinstance(model.settings, ToxicityModel)
        estimates = calculate(
            model.settings, doses, n, dlt, list(quantities.values()), shared_grid=shared_grid
        )
    return dict(zip(quantities, estimates, strict=True))


def model_columns(
    program: tree.Program, doses: Doses, counts: Mapping[str, Column], nodes: Sequence[tree.Posterior]
) -> dict[str, Column]:
    """The same for one trial, whose `n` and `dlt` are in `counts`."""
    estimates = from_model(program, doses, counts["n"].values[:, None], counts["dlt"].values[:, None], nodes)
    return {
        name: Column(value[:, 0], "model", error=error[:, 0]) for name, (value, error) in estimates.items()
    }
