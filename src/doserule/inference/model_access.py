"""Which posterior quantities a rule's models can give, and by which method."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from doserule.core.errors import DoseRuleError, Place, refusal
from doserule.core.quantities import Quantity
from doserule.core.registry import blamed_on
from doserule.core.values import Values
from doserule.language import tree
from doserule.language.queries import draws_in, quantity_of, variable_of
from doserule.language.reads import draws_read
from doserule.models.interface import Estimate, SampledModel, ToxicityModel
from doserule.trial.doses import Doses
from doserule.trial.history import History


def can_calculate(program: tree.Program, node: tree.Posterior) -> bool:
    """Whether the rule's models give this quantity from trial data."""
    names = {part.name for part in draws_in(node)}
    if not names or not all(name in program.models for name in names):
        return False
    can_fit = all(program.models[name].settings.can_fit for name in names)
    return can_fit and not lacks_joint_draws(program, node)


def lacks_joint_draws(program: tree.Program, node: tree.Posterior) -> bool:
    """Whether it reads a variable at several doses at once, whose model only gives each dose apart."""
    marginal = {name for name, model in program.models.items() if gives_only_marginals(model.settings)}
    return bool(marginal and marginal & _read_across_doses(node))


def gives_only_marginals(model: object) -> bool:
    """An exact model that does not say how its doses go together."""
    if isinstance(model, SampledModel) or not isinstance(model, ToxicityModel):
        return False
    return type(model).joint_draws is ToxicityModel.joint_draws


def _read_across_doses(node: tree.Posterior) -> set[str]:
    joining = [
        part
        for part in tree.walk([node])
        if isinstance(part, tree.At) or (isinstance(part, tree.Call) and part.function.takes_where)
    ]
    return set(draws_read(joining))


def is_sampled(program: tree.Program, nodes: Iterable[tree.Posterior]) -> bool:
    """Whether any of these quantities can carry Monte Carlo error."""
    return not all(is_exact(program, node, is_followed_in_part=True) for node in nodes)


def is_exact(program: tree.Program, node: tree.Posterior, is_followed_in_part: bool) -> bool:
    """`is_followed_in_part` says that the data have patients who are still inside the DLT window."""
    name = variable_of(node)
    return bool(name and quantity_of(node) and is_exact_model(program, name, is_followed_in_part))


def is_exact_model(program: tree.Program, name: str, is_followed_in_part: bool) -> bool:
    model = program.models[name].settings
    if is_followed_in_part and model.followup_window:
        return False
    return isinstance(model, ToxicityModel) and not model.borrows


def exact_estimates(
    program: tree.Program, doses: Doses, history: History, nodes: Sequence[tree.Posterior], shared_grid: bool
) -> dict[str, Estimate]:
    """Each node's column as (doses, trials), for nodes that `is_exact` accepts."""
    from doserule.inference.direct import calculate

    wanted: dict[str, dict[str, Quantity]] = {}
    for node in nodes:
        if (quantity := quantity_of(node)) and (name := variable_of(node)):
            wanted.setdefault(name, {})[node.column] = quantity
    estimates = {}
    for name, quantities in wanted.items():
        with model_of(program, name) as model:
            assert isinstance(model.settings, ToxicityModel)
            both = np.concatenate([history.counts("n"), history.counts(model.events)], axis=1)
            counts, positions = distinct_rows(both)
            n, events = counts.T.astype(float).reshape(2, history.doses, -1)
            found = calculate(
                model.settings, doses, n, events, [*quantities.values()], shared_grid=shared_grid
            )
        for column, (value, error) in zip(quantities, found, strict=True):
            estimates[column] = Estimate(value.take(positions, axis=1), error.take(positions, axis=1))
    return estimates


def distinct_rows(rows: Values) -> tuple[Values, Values]:
    """The different rows, and where each of the given ones went."""
    if len(rows) < 2:
        return rows, np.arange(len(rows))
    distinct, positions = History(0, {}, rows).distinct()
    return distinct.rows, positions


@contextmanager
def model_of(program: tree.Program, name: str = "tox") -> Iterator[tree.ModelStatement]:
    """A variable's model. Its refusals and failures are given the place of the `model` statement."""
    if name not in program.models:
        raise refusal(
            "draws of parameters need the model's reference dose, and this rule has no `model`",
            Place(program.source.name),
            "add `model blrm(reference = …)`, with the reference dose of the fit",
        )
    model = program.models[name]
    try:
        with blamed_on(model.kind.name):
            yield model
    except DoseRuleError as error:
        place = program.source.place(model.span)
        raise DoseRuleError(
            *(p._replace(place=p.place or place) for p in error.problems)
        ) from error.__cause__
