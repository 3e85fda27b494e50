"""What the model of `tox` expects: its curve, the next cohort's DLTs, and the data under its prior."""

from collections.abc import Mapping
from functools import lru_cache, reduce

import numpy as np

from doserule.core.errors import Finding
from doserule.core.normals import few_normals
from doserule.core.numbers import show
from doserule.core.quantities import Quantity
from doserule.core.values import Numbers, Values
from doserule.inference.likelihood import Observations, is_followed_in_part
from doserule.inference.model_access import gives_only_marginals, is_exact_model, model_of
from doserule.inference.posterior_columns import BatchFit, model_tables
from doserule.language import tree
from doserule.language.bands import shown_bands
from doserule.models.beta import Beta
from doserule.models.interface import SampledModel, ToxicityModel
from doserule.trial.course import Course
from doserule.trial.doses import Doses
from doserule.trial.history import Counts, History

_SURPRISING = 0.01
"""Data conflict with the prior if it gave so extreme a count less than this probability."""
_CLEARLY_UNSURPRISING = 0.03
_FEW_DRAWS, _SOME_DRAWS, _DRAWS = 256, 4000, 100_000


def model_curve(program: tree.Program, doses: Doses, course: Course) -> Mapping[str, Numbers]:
    """As `Table.curve`. An empty course gives the prior."""
    from doserule.inference.direct import calculate

    history = History.of_course(course, len(doses.labels), ["pending", program.models["tox"].events])
    if not is_exact_model(program, "tox", is_followed_in_part(course)):
        return model_tables(program, doses, history, [_mean_of_tox(program)], course=course)[0].curve
    quantities = {
        "mean": Quantity("mean"),
        "low": Quantity("quantile", share=0.025),
        "high": Quantity("quantile", share=0.975),
        **{name: Quantity("p", region) for name, region in shown_bands(program).items()},
    }
    columns = history.columns()
    with model_of(program) as model:
        assert isinstance(model.settings, ToxicityModel)
        found = calculate(model.settings, doses, columns["n"], columns[model.events], [*quantities.values()])
    return {name: estimate.value[:, 0] for name, estimate in zip(quantities, found, strict=True)}


class Predictive:
    """The probability of each DLT count in a next cohort. It keeps its draws, so make one and reuse it."""

    def __init__(self, program: tree.Program, doses: Doses, course: Course | None = None) -> None:
        self._events = program.models["tox"].events
        self._fit = BatchFit(program, doses, [_mean_of_tox(program)], course)

    def __call__(self, history: History, dose: Counts, size: int) -> Numbers:
        """As (size + 1, trials). Each patient's risk is the posterior mean after the patients before them."""
        history, trials = history.with_rows(history.rows.astype(np.uint32)), np.arange(len(history))
        probabilities = np.zeros((size + 1, len(history)))
        probabilities[0] = 1
        for treated in range(size):
            ways = [history.after_backfill(dose, {"n": treated, self._events: k}) for k in range(treated + 1)]
            (means,) = self._fit(History.joined(ways)).values()
            risks = means.reshape(len(means), treated + 1, -1).transpose(1, 0, 2)[:, dose, trials]
            moved = probabilities[: treated + 1] * risks
            probabilities[: treated + 1] -= moved
            probabilities[1 : treated + 2] += moved
        return probabilities


def prior_conflict(program: tree.Program, doses: Doses, course: Course) -> list[Finding]:
    """A finding if the prior, as written, made the trial's DLTs very unlikely: in all, or at one dose."""
    model = program.models.get("tox")
    if model is None or not model.settings.can_fit or gives_only_marginals(model.settings):
        return []
    n, dlt = [0] * len(doses.labels), [0] * len(doses.labels)
    for cohort in course.cohorts:
        n[cohort.dose] += cohort.n
        dlt[cohort.dose] += cohort.dlt if model.events == "dlt" else cohort.outcomes[model.events]
    tried = [dose for dose, patients in enumerate(n) if patients]
    if not tried:
        return []
    seen = np.array([sum(dlt), *(dlt[dose] for dose in tried)])
    with model_of(program):
        tails = _tails(program, doses, np.array(tried), np.array([n[dose] for dose in tried]), seen)
    if tails is None:
        return []
    # Many doses give many chances of a surprise, so each is held to a stricter limit.
    limits = _SURPRISING / np.array([1] + [len(tried)] * len(tried))
    side, index = np.unravel_index((tails / limits).argmin(), tails.shape)
    if tails[side, index] >= limits[index]:
        return []
    where, patients = "in all", sum(n)
    if index:
        where, patients = f"at {doses.named(tried[index - 1])}", n[tried[index - 1]]
    message = (
        f"the data conflict with the prior: {seen[index]} of {patients} patients had a DLT {where}, "
        f"and the prior gave so {('few', 'many')[side]} a probability under {show(_SURPRISING)}"
    )
    advice = "check the prior and the data; a wider prior, or a mixture with one, gives way to data sooner"
    return [Finding("prior-conflict", message, program.source.place(model.span), advice)]


def _tails(program: tree.Program, doses: Doses, tried: Values, n: Values, seen: Values) -> Numbers | None:
    """The probability of at most the DLTs that were seen, and of at least those: in all, then by dose.

    None if a rough look shows that none is small.
    """
    model = program.models["tox"].settings
    if isinstance(model, Beta):
        by_dose = list(map(model.prior_counts, n.tolist()))
        pairs = list(zip([reduce(np.convolve, by_dose), *by_dose], seen, strict=True))
        return np.array([[p[: k + 1].sum() for p, k in pairs], [p[k:].sum() for p, k in pairs]])
    observations = Observations(program, "tox", doses, None)
    if isinstance(model, SampledModel):
        treatments = observations.treatments(tried)
        tox = observations.probabilities(few_normals(0, model.normals(treatments), _FEW_DRAWS), treatments)
        if _least_tails(tox, n, seen).min() > _CLEARLY_UNSURPRISING:
            return None
    if _drawn_tails(observations, tried, n, seen, _SOME_DRAWS).min() > _CLEARLY_UNSURPRISING:
        return None
    return _drawn_tails(observations, tried, n, seen, min(_DRAWS, 50 * _DRAWS // len(doses.labels)))


def _least_tails(tox: Numbers, n: Values, seen: Values) -> Numbers:
    """By Cantelli's inequality, P(count < mean + d) is at least d² / (d² + variance); likewise below."""
    patients = n * _total_and_each(len(n))
    excess, variance = seen[:, None] - patients @ tox, patients @ (tox * (1 - tox))
    squares = np.maximum([1 + excess, 1 - excess], 0) ** 2
    return np.asarray((squares / (squares + (variance + 1e-9))).sum(axis=2) / tox.shape[1])


@lru_cache(maxsize=4)
def _total_and_each(doses: int) -> Numbers:
    return np.vstack([np.ones(doses), np.eye(doses)])


def _drawn_tails(observations: Observations, tried: Values, n: Values, seen: Values, count: int) -> Numbers:
    model, rng = observations.model, np.random.default_rng(0)
    if isinstance(model, SampledModel):
        treatments = observations.treatments(tried)
        tox = observations.probabilities(rng.standard_normal((model.normals(treatments), count)), treatments)
    else:
        from doserule.inference.variable_draws import exact_model_draws

        tox = exact_model_draws(observations, np.zeros(2 * len(observations.doses.labels)), count)[tried]
    dlts = rng.binomial(n[:, None], tox)
    dlts = np.vstack([dlts.sum(axis=0), dlts])
    return np.asarray(np.array([dlts <= seen[:, None], dlts >= seen[:, None]]).sum(axis=2) / count)


def _mean_of_tox(program: tree.Program) -> tree.Posterior:
    model = program.models["tox"]
    tox = tree.Name(model.span, "tox", "draws", model.events)
    return tree.Posterior(model.span, "mean", tox, 0.5, "mean(tox)")
