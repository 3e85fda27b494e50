"""The table that a rule decides on: its evidence, with the posterior quantities worked out."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from doserule.core.errors import DoseRuleError, Place, refusal
from doserule.core.registry import blamed_on
from doserule.core.values import Numbers
from doserule.language import tree
from doserule.language.queries import quantity_of
from doserule.trial.doses import Doses
from doserule.trial.table import Column


def can_calculate(program: tree.Program, node: tree.Posterior) -> bool:
    """Whether the rule's model gives this quantity from trial data."""
    return bool(program.model and program.model.settings.can_fit and quantity_of(node))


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


@contextmanager
def model_of(program: tree.Program) -> Iterator[tree.ModelStatement]:
    """The rule's model. Its refusals and failures are given the place of the `model` statement."""
    if program.model is None:
        raise refusal(
            "draws of parameters need the model's reference dose, and this rule has no `model`",
            Place(program.source.name),
            "add `model blrm(reference = …)`, with the reference dose of the fit",
        )
    place = program.source.place(program.model.span)
    try:
        with blamed_on(program.model.kind.name):
            yield program.model
    except DoseRuleError as error:
        raise DoseRuleError(
            *(p._replace(place=p.place or place) for p in error.problems)
        ) from error.__cause__
