"""`model combination`: a curve for each drug, and interactions between them."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from doserule.core.errors import Finding, did_you_mean, refusal
from doserule.core.numbers import show
from doserule.core.registry import Model, register_default
from doserule.core.settings import fault
from doserule.core.values import Values
from doserule.core.words import listed
from doserule.models.blrm.logistic_curve import DrugCurve, bounded_exp
from doserule.models.borrowing import Between, Hierarchy, Share
from doserule.models.interface import Indexes, SampledModel, Treatments
from doserule.models.priors import LARGEST, Part, Univariate, as_list, redraw_component
from doserule.trial.doses import Doses

if TYPE_CHECKING:
    from numpy.random import Generator

_HIGHEST_ODDS = 1e18


class Interaction(Part):
    kinds = ("saturating", "linear")
    how_to_write = "an interaction is written `saturating(mean = 0, sd = 1.121)` or `linear(…)`"

    kind: Literal["saturating", "linear"]
    mean: float = Field(ge=-LARGEST, le=LARGEST)
    sd: float = Field(ge=0, le=LARGEST)
    drugs: tuple[str, ...] = ()
    between: Between = ()
    exchangeable: Share | None = None
    alone: Univariate | None = None

    @field_validator("drugs")
    @classmethod
    def _joins_drugs(cls, drugs: tuple[str, ...]) -> tuple[str, ...]:
        names = tuple(drug.lower() for drug in drugs)
        if len(names) < 2 or len(set(names)) < len(names):
            raise fault("an interaction joins two or more different drugs")
        return names

    @model_validator(mode="after")
    def _borrowing_is_complete(self) -> Self:
        self.hierarchy.require_sound_settings()
        return self

    @cached_property
    def hierarchy(self) -> Hierarchy:
        prior = [Univariate(mean=self.mean, sd=self.sd)]
        return Hierarchy(prior, self.between, self.exchangeable, [self.alone] if self.alone else [])


class Combination(SampledModel):
    """With p₀ = 1 − Π(1 − pᵢ) over the drugs, logit p = logit p₀ + Σ η γ over the interactions."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, DrugCurve] = Field(init=False)
    """The settings that are named after drugs."""

    interaction: Annotated[tuple[Interaction, ...], BeforeValidator(as_list), Field(min_length=1)]

    @model_validator(mode="before")
    @classmethod
    def _has_no_misspelt_setting(cls, given: Any) -> Any:
        for name, value in given.items():
            advice = "" if name in cls.model_fields else did_you_mean(name, cls.model_fields)
            is_curve = isinstance(value, DrugCurve) or (isinstance(value, dict) and "reference" in value)
            if advice and not is_curve:
                raise fault(f"there is no setting `{name}` here: {advice}")
        return given

    @property
    def curves(self) -> dict[str, DrugCurve]:
        return self.__pydantic_extra__

    @property
    def borrows(self) -> bool:
        return any(hierarchy.between for hierarchy in self._hierarchies)

    def check_against(self, doses: Doses | None, groups: tuple[str, ...]) -> None:
        if doses is None or not doses.drugs:
            raise refusal(
                "`model combination` needs the doses of several drugs",
                advice="state them, as in `doses a = 1, 2 mg with b = 10, 20 mg`, or use `model blrm`",
            )
        drugs = [drug.name for drug in doses.drugs]
        for name in (*self.curves, *(name for one in self.interaction for name in one.drugs)):
            if name not in drugs:
                advice = did_you_mean(name, drugs) or f"the drugs are {listed(drugs)}"
                raise refusal(f"there is no drug `{name}` in the `doses` statement", advice=advice)
        for name in drugs:
            if name not in self.curves:
                advice = f"add `{name} = blrm(reference = …, prior = normal(…))`"
                raise refusal(f"the model has no curve for the drug `{name}`", advice=advice)
            self.curves[name].hierarchy.check_groups(f"`{name}`", groups)
        self._check_interactions(drugs, groups)

    def _check_interactions(self, drugs: list[str], groups: tuple[str, ...]) -> None:
        seen = set()
        for interaction in self.interaction:
            if len(drugs) > 2 and not interaction.drugs:
                raise refusal(
                    "with more than two drugs, each interaction must name its own",
                    advice=f"add `drugs = [{drugs[0]}, {drugs[1]}]`",
                )
            joined = interaction.drugs or drugs
            part = f"the interaction of {listed([f'`{name}`' for name in joined])}"
            if frozenset(joined) in seen:
                raise refusal(f"{part} is given twice")
            seen.add(frozenset(joined))
            interaction.hierarchy.check_groups(part, groups)

    @cached_property
    def _hierarchies(self) -> list[Hierarchy]:
        curves = [curve.hierarchy for curve in self.curves.values()]
        return curves + [interaction.hierarchy for interaction in self.interaction]

    def _places(self, treatments: Treatments) -> Iterator[slice]:
        """Where each curve's normal numbers stand, and then each interaction's."""
        first = 0
        for hierarchy in self._hierarchies:
            count = hierarchy.normals(len(treatments.groups))
            yield slice(first, first + count)
            first += count

    def normals(self, treatments: Treatments) -> int:
        return sum(hierarchy.normals(len(treatments.groups)) for hierarchy in self._hierarchies)

    def group_normals(self, treatments: Treatments) -> list[Indexes]:
        return [
            place.start + hierarchy.group_normals(len(treatments.groups))
            for hierarchy, place in zip(self._hierarchies, self._places(treatments), strict=True)
            if hierarchy.between
        ]

    def redraw(self, z: Values, treatments: Treatments, rng: "Generator") -> None:
        for hierarchy, place in zip(self._hierarchies, self._places(treatments), strict=True):
            redraw_component(hierarchy.prior, z[place], rng)

    def probabilities(self, z: Values, treatments: Treatments) -> Values:
        drugs = [drug.name for drug in treatments.doses.drugs]
        places = self._places(treatments)
        odds, *others = (
            curve.odds(z[next(places)], treatments, drugs.index(name)) for name, curve in self.curves.items()
        )
        for other in others:
            # Drugs that act independently have 1 + odds = Π(1 + oddsᵢ).
            other *= odds + 1
            odds += other
            np.minimum(odds, _HIGHEST_ODDS, out=odds)
        etas = [one.hierarchy.parameters(z[next(places)], treatments.groups)[0] for one in self.interaction]
        odds *= bounded_exp(np.dot(_strengths(self, treatments, z.dtype), np.concatenate(etas)))
        odds /= odds + 1
        return odds

    def wording(self) -> str:
        sentences = [
            "Each drug given alone has a DLT probability pᵢ that follows the Bayesian logistic regression "
            "model logit pᵢ = log α + β log(amount / reference), with its own α and β. If the drugs acted "
            "independently, a combination's DLT probability would be p₀ = 1 − Π(1 − pᵢ).",
            "Its DLT probability p has logit p = logit p₀ + Σ η γ, with one term for each interaction.",
        ]
        for name, curve in self.curves.items():
            sentences.append(f"For {name}, the reference is {show(curve.reference)}.")
            sentences.append(curve.hierarchy.wording("(log α, log β)"))
        for interaction in self.interaction:
            drugs = interaction.drugs or tuple(self.curves)
            product = " × ".join(f"({name} / {show(self.curves[name].reference)})" for name in drugs)
            gamma = product if interaction.kind == "linear" else f"2x / (1 + x), where x = {product}"
            sentences.append(f"The interaction of {listed(drugs)} has γ = {gamma}.")
            sentences.append(interaction.hierarchy.wording("η"))
        return " ".join(sentences)

    def findings(self, doses: Doses) -> list[Finding]:
        findings = []
        for drug in doses.drugs:
            given = np.array([amount for amount in drug.amounts if amount > 0])
            if len(given):
                findings += self.curves[drug.name].reference_findings(given, drug.unit, drug.name)
        return findings


_LARGEST_STRENGTH = 1e30
"""Already makes a probability 0 or 1, and still fits single precision."""


@lru_cache(maxsize=16)
def _strengths(model: Combination, treatments: Treatments, dtype: np.dtype[Any]) -> Values:
    """Each row's γ, under its own group's η of each interaction: as (rows, interactions × groups)."""
    ratios = {
        drug.name: amounts / model.curves[drug.name].reference
        for drug, amounts in zip(treatments.doses.drugs, treatments.amounts.T, strict=True)
    }
    strengths = []
    for interaction in model.interaction:
        product = np.prod([ratios[name] for name in interaction.drugs or ratios], axis=0)
        gamma = product if interaction.kind == "linear" else 2 * product / (1 + product)
        strengths.append(treatments.membership * gamma[:, None])
    return np.hstack(strengths).clip(max=_LARGEST_STRENGTH).astype(dtype)


register_default(Model("combination", Combination))
