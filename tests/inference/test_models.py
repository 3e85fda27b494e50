"""The settings of the built-in models, and what `calculate` accepts from any model."""

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import special, stats

from doserule.core import registry
from doserule.core.errors import DoseRuleError
from doserule.core.intervals import Interval
from doserule.core.quantities import Quantity
from doserule.inference.direct import calculate
from doserule.models.beta import Beta, beta_cdf
from doserule.models.blrm.model import Blrm
from doserule.models.interface import Estimate, Posterior, ToxicityModel
from doserule.trial.doses import Doses

DOSES = Doses(("10", "20", "40"), "mg")
NO_DATA = np.zeros((3, 1))
NORMAL = {"kind": "normal", "mean": [-1.1, 0], "sd": [2, 1]}
OVERDOSE = Quantity("p", (Interval(0.3, 1),))
MEAN, SD, MEDIAN = Quantity("mean"), Quantity("sd"), Quantity("median")


def test_the_built_in_models_are_found_as_plug_ins_are():
    assert registry.find(registry.Model, "blrm").settings is Blrm
    assert registry.find(registry.Model, "beta").settings is Beta


@pytest.mark.parametrize(
    ("prior", "place", "words"),
    [
        ({**NORMAL, "sd": [2, 0]}, ("prior", 0, "sd"), "must be positive"),
        ({**NORMAL, "mean": [1]}, ("prior", 0, "mean"), "two numbers"),
        ({**NORMAL, "mean": 1}, ("prior", 0, "mean"), "two numbers"),
        ({**NORMAL, "mean": [float("nan"), 0]}, ("prior", 0, "mean", 0), "finite"),
        ({**NORMAL, "correlation": 1}, ("prior", 0, "correlation"), "between"),
        ({**NORMAL, "rho": 0.2}, ("prior", 0, "rho"), "not permitted"),
        ({**NORMAL, "kind": "gamma"}, ("prior", 0), "a prior is written"),
        ("vague", ("prior", 0), "a prior is written"),
        ([], ("prior",), "components"),
        ({**NORMAL, "weight": 0.8}, ("prior",), "sum to 0.8"),
        ([NORMAL, NORMAL], ("prior",), "needs a weight"),
        ([{**NORMAL, "weight": 0.8}, {**NORMAL, "weight": 0.3}], ("prior",), "sum to 1.1"),
        ([{**NORMAL, "weight": 1}, {**NORMAL, "weight": 0}], ("prior", 1, "weight"), "above 0"),
    ],
)
def test_a_bad_prior_gets_one_error_at_its_place(prior, place, words):
    with pytest.raises(ValidationError) as caught:
        Blrm.model_validate({"reference": 20, "prior": prior})
    (error,) = caught.value.errors()
    assert error["loc"] == place
    assert words in error["msg"]


def test_the_wording_states_every_number_of_the_prior():
    tight = {"weight": 0.8, "mean": [-2.5, 0.3], "sd": [0.5, 0.25], "correlation": -0.4}
    wording = Blrm(reference=250, prior=[tight, {**NORMAL, "weight": 0.2}]).wording()
    assert "log(d / 250)" in wording
    assert (
        "weight 0.8 with means -2.5 and 0.3, standard deviations 0.5 and 0.25, and correlation -0.4"
        in wording
    )
    assert "weight 0.2 with means -1.1 and 0" in wording
    assert "bivariate normal, with means -1.1 and 0" in Blrm(reference=1, prior=NORMAL).wording()
    assert "a = 0.5 and b = 2" in Beta(a=0.5, b=2).wording()


def test_a_blrm_without_a_prior_reads_parameter_draws_but_cannot_fit():
    model = Blrm(reference=20)
    draws = {"log_alpha": np.array([-1.0, 0.5, 0.0]), "log_beta": np.array([0.0, 1.0, 900.0])}
    tox = model.tox_from_parameters(DOSES, draws)
    assert tox[:, :2] == pytest.approx(
        special.expit(np.array([-1, 0.5]) + np.outer(np.log([0.5, 1, 2]), [1, np.e]))
    )
    assert tox[:, 2] == pytest.approx([0, 0.5, 1])
    assert not model.can_fit
    with pytest.raises(DoseRuleError, match="needs a prior"):
        calculate(model, DOSES, NO_DATA, NO_DATA, [MEAN])
    with pytest.raises(DoseRuleError, match="cannot turn draws of parameters"):
        Beta(a=1, b=1).tox_from_parameters(DOSES, draws)


@pytest.mark.parametrize(
    ("labels", "words"), [(("D1", "D2", "D3"), "amount"), (("0", "1", "2"), "dose of 0")]
)
def test_a_blrm_needs_positive_amounts(labels, words):
    with pytest.raises(DoseRuleError, match=words):
        calculate(Blrm(reference=20, prior=NORMAL), Doses(labels), NO_DATA, NO_DATA, [MEAN])


@pytest.mark.parametrize(("reference", "far"), [(0.3, True), (1, False), (250, False), (2800, True)])
def test_a_reference_dose_in_another_unit_is_pointed_out(reference, far):
    codes = [finding.code for finding in Blrm(reference=reference).findings(DOSES)]
    assert codes == ["reference-far-from-doses"] * far


@pytest.mark.parametrize(("a", "b"), [(1, 1), (0.3, 0.7), (0.005, 0.005), (40, 2)])
@pytest.mark.parametrize("share", [0.001, 0.5, 0.9])
def test_beta_posteriors_match_their_closed_form(a, b, share):
    n, dlt = np.array([[3, 14], [3, 1000], [0, 1000]]), np.array([[0, 14], [3, 0], [0, 300]])
    tails = Quantity("p", (Interval(0, 0.1), Interval(0.3, 1)))
    found = calculate(Beta(a=a, b=b), DOSES, n, dlt, [tails, MEAN, SD, Quantity("quantile", share=share)])
    exact = stats.beta(a + dlt, b + n - dlt)
    truths = [exact.cdf(0.1) + exact.sf(0.3), exact.mean(), exact.std(), exact.ppf(share)]
    for (value, error), truth in zip(found, truths, strict=True):
        assert (np.abs(value - truth) <= error).all()
        assert error.max() < 1e-7


@pytest.mark.parametrize("largest", [1, 3, 6])
def test_the_beta_cdf_agrees_with_scipy_within_its_error_over_all_allowed_settings(largest):
    random = np.random.default_rng(largest)
    a, b = 10 ** random.uniform(-4, largest, (2, 2000))
    x = np.array([random.random(2000), random.beta(a, b).clip(1e-300, 1 - 1e-16), (a + 1) / (a + b + 2)])
    value, error = beta_cdf(a, b, x)
    assert (np.abs(value - special.betainc(a, b, x)) <= error).all()
    assert error.max() < 1e-7


def test_regions_and_shares_at_the_ends_are_exact():
    whole, nothing = Quantity("p", (Interval(0, 1, True, True),)), Quantity("p", ())
    ends = [Quantity("quantile", share=1), Quantity("quantile", share=0)]
    found = calculate(Blrm(reference=20, prior=NORMAL), DOSES, NO_DATA, NO_DATA, [whole, nothing, *ends])
    assert [set(estimate.value.flat) for estimate in found] == [{1}, {0}, {1}, {0}]


class Uniform(Posterior):
    def __init__(self, shape, spoil):
        self.shape, self.spoil = shape, spoil

    def cdf(self, tox, accuracy):
        value = np.broadcast_to(tox, (len(tox), *self.shape)).copy()
        tox[:] = 0
        return self.spoil(value, 0 * value)

    def mean(self):
        return self.spoil(np.full(self.shape, 0.5), np.zeros(self.shape))

    def sd(self):
        return self.spoil(np.full(self.shape, 12**-0.5), np.zeros(self.shape))


def plug_in(spoil=Estimate):
    class Flat(ToxicityModel):
        def fit(self, doses, n, dlt, *, shared_grid=False):
            n[:] = 99
            return Uniform(n.shape, spoil)

        def wording(self):
            return "Every DLT probability is uniform."

    return Flat()


def test_a_plug_in_model_gets_quantiles_from_its_cdf_and_cannot_alter_the_data():
    n = np.zeros((3, 2))
    overdose, upper = calculate(plug_in(), DOSES, n, n, [OVERDOSE, Quantity("quantile", share=0.9)])
    assert overdose.value == pytest.approx(n + 0.7)
    assert upper.value == pytest.approx(n + 0.9, abs=1e-9)
    assert not n.any()


@pytest.mark.parametrize("quantity", [OVERDOSE, MEAN, SD, MEDIAN])
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda value, error: (value[..., 0], error), "shape"),
        (lambda value, error: (value * np.nan, error), "finite"),
        (lambda value, error: (value, error - 1), "finite error"),
        (lambda value, error: (value + 1, error), "outside"),
        (lambda value, error: (value, error + 1e-5), "to within 0.000001"),
        (lambda value, error: 1 / 0, "`Flat` failed: ZeroDivisionError"),
        (lambda value, error: None, "`Flat` failed"),
    ],
)
def test_an_impossible_or_inexact_answer_from_a_plug_in_gives_no_value(quantity, spoil, words):
    with pytest.raises(DoseRuleError, match=words):
        calculate(plug_in(spoil), DOSES, NO_DATA, NO_DATA, [quantity])


@pytest.mark.parametrize("data_sets", [1, 5])
def test_a_plug_in_that_gives_the_upper_tail_for_the_cdf_is_refused(data_sets):
    counts = NO_DATA[:, :1].repeat(data_sets, axis=1)
    with pytest.raises(DoseRuleError, match="falls"):
        calculate(plug_in(lambda value, error: (1 - value, error)), DOSES, counts, counts, [OVERDOSE])


@pytest.mark.parametrize(("a", "b"), [(1, 1), (0.005, 0.005), (0.3, 60), (1e6, 1e6), (1e-300, 1)])
@pytest.mark.parametrize("n", [1, 6, 1000])
def test_a_beta_prior_expects_beta_binomial_counts(a, b, n):
    expected = stats.betabinom.pmf(np.arange(n + 1), n, a, b)
    assert Beta(a=a, b=b).prior_counts(n) == pytest.approx(expected, rel=1e-6, abs=1e-12)
