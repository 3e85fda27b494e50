"""`prior --guesses`: the rule with a prior that is fitted to guesses, and how well it meets them."""

from typing import Any

import numpy as np

from doserule.core import registry
from doserule.core.errors import Finding, Place, refusal
from doserule.core.numbers import show
from doserule.core.quantities import Quantity
from doserule.core.source import Span
from doserule.evidence.guesses import read_guesses
from doserule.inference.direct import calculate
from doserule.language import tree
from doserule.models.blrm.elicitation import nearest_prior
from doserule.models.blrm.model import Blrm
from doserule.records.characteristics import SourceFile
from doserule.records.prior_result import FittedGuess, GuessFit
from doserule.trial.doses import Doses

_NEAR_ENOUGH = 0.05


def fitted_to_guesses(program: tree.Program, doses: Doses, source: Any) -> tuple[tree.Program, GuessFit]:
    """A rule with no model yet gets its highest guessed dose as the reference."""
    stated, amounts = _plain_blrm(program), doses.amounts
    if amounts is None or amounts.min() <= 0:
        message = "guesses are fitted with a BLRM for one drug, which needs each dose as an amount above 0"
        raise refusal(
            message, Place(program.source.name), "for a combination, fit each drug in a rule of its own"
        )
    guesses, given = read_guesses(source, doses)
    positions, shares, rates = (np.array(column) for column in zip(*guesses, strict=True))
    reference = stated.reference if stated else float(amounts[positions].max())
    normal = nearest_prior(np.log(amounts[positions] / reference), shares, rates)
    window = stated.followup_window if stated else None
    model = Blrm.model_validate({"reference": reference, "prior": normal, "window": window})

    # The fit that is shown comes from the rounded settings, by the calculation that a run uses.
    distinct, nobody = sorted(set(shares.tolist())), np.zeros((len(amounts), 1))
    found = calculate(model, doses, nobody, nobody, [Quantity("quantile", share=one) for one in distinct])
    rows = [
        FittedGuess(
            dose=doses.labels[dose],
            quantile=share,
            guess=rate,
            fitted=found[distinct.index(share)].value[dose, 0],
        )
        for dose, share, rate in guesses
    ]
    fit = GuessFit(
        file=SourceFile(name=given.name, sha256=given.sha256), statement=_written(model), guesses=rows
    )
    kind = registry.find(registry.Model, "blrm")
    assert kind
    statement = tree.ModelStatement(program.model.span if program.model else Span(0, 0), kind, model)
    return program._replace(models={**program.models, "tox": statement}), fit


def unmet_guesses(fit: GuessFit, doses: Doses) -> list[Finding]:
    worst = max(fit.guesses, key=lambda one: abs(one.fitted - one.guess))
    if abs(worst.fitted - worst.guess) <= _NEAR_ENOUGH:
        return []
    named = doses.named(doses.labels.index(worst.dose))
    message = (
        f"the fitted {show(100 * worst.quantile)}% quantile at {named} is {worst.fitted:.0%}, "
        f"where the guess was {worst.guess:.0%}"
    )
    return [
        Finding("guesses-not-met", message, advice="see whether the clinicians accept the fitted figures")
    ]


def _plain_blrm(program: tree.Program) -> Blrm | None:
    if program.model is None:
        return None
    settings = program.model.settings
    if not isinstance(settings, Blrm) or settings.borrows or program.model.events != "dlt":
        message = "guesses are fitted only to a `model blrm` of the DLTs of one trial, with no `between`"
        raise refusal(message, program.source.place(program.model.span), "write `model blrm(reference = …)`")
    return settings


def _written(model: Blrm) -> str:
    (normal,) = model.prior
    mean, sd = (", ".join(map(show, pair)) for pair in (normal.mean, normal.sd))
    prior = f"normal(mean = [{mean}], sd = [{sd}], correlation = {show(normal.correlation)})"
    window = f", window = {show(model.followup_window)}" if model.followup_window else ""
    return f"model blrm(reference = {show(model.reference)}{window},\n  prior = {prior});"
