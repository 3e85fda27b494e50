"""Settings that do not suit a model, its doses or its groups; and what a model plug-in can get wrong."""

import numpy as np
import pytest
from helpers import problems
from scipy import special, stats

import doserule
from doserule.core import registry
from doserule.plugins import Estimate, Model, Posterior, SampledModel, ToxicityModel, register

ONE, TWO = "doses 10, 20 mg;", "doses a = 1, 2 mg with b = 10 mg;"
THREE = "doses a = 1, 2 mg with b = 10 mg with c = 5 mg;"
GROUPS = 'group "new" borrows from "old";'
CURVE = "reference = 2, prior = normal(mean = [-1, 0], sd = [2, 1])"
BETWEEN = "between = lognormal(median = [0.25, 0.125], sd = 0.7)"
STRATA = 'between = [lognormal(median = [1, 1], sd = 1), lognormal(median = [2, 2], sd = 1, groups = ["{}"])]'
A, B, C = (f"{drug} = blrm({CURVE})" for drug in "abc")
BORROWING = f"a = blrm({CURVE}, {BETWEEN}), b = blrm({CURVE}, {BETWEEN})"
ETA = "linear(mean = 0, sd = 1)"
ALL = "select all; else none"
DATA = {"dose": [10, 20], "n": [3, 3], "dlt": [0, 2]}


@pytest.mark.parametrize(
    ("header", "model", "words"),
    [
        (TWO, f"blrm({CURVE})", "is for one drug"),
        (ONE, f"combination({A}, {B}, interaction = {ETA})", "needs the doses of several drugs"),
        (TWO, f"combination({A}, interaction = {ETA})", "no curve for the drug `b`"),
        (TWO, f"combination({A}, {B}, {C}, interaction = {ETA})", "no drug `c`"),
        (TWO, f"combination({A}, {B})", "`interaction` is missing"),
        (TWO, f"combination({A}, {B}, interaction = {ETA}, windw = 28)", "did you mean `window`"),
        (TWO, f"combination({A}, b = blrm(reference = 2), interaction = {ETA})", "`prior` is missing"),
        (
            TWO,
            f"combination({A}, b = blrm({CURVE}, window = 28), interaction = {ETA})",
            "no setting `window`",
        ),
        (TWO, f"combination({A}, b = beta(a = 1, b = 1), interaction = {ETA})", "its own curve"),
        (TWO, f"combination({A}, {B}, interaction = normal(mean = 0, sd = 1))", "is written `saturating"),
        (TWO, f"combination({A}, {B}, interaction = [{ETA}, {ETA}])", "given twice"),
        (TWO, f"combination({A}, {B}, interaction = linear(mean = 0, sd = 1, drugs = [a, a]))", "different"),
        (THREE, f"combination({A}, {B}, {C}, interaction = {ETA})", "must name its own"),
        (TWO + GROUPS, f"combination({BORROWING}, interaction = {ETA})", "`a` and `b` has no `between`"),
        (TWO, f"combination({A}, {B}, interaction = linear(mean = 0, sd = 1, {BETWEEN}))", "one median"),
        (ONE + GROUPS, f"blrm({CURVE})", "has no `between`"),
        (ONE + GROUPS, f"blrm({CURVE}, {STRATA.format('older')})", '"older", which is not in'),
        (ONE + GROUPS, f"blrm({CURVE}, between = lognormal(median = 1, sd = 1))", "two medians"),
        (
            ONE + GROUPS,
            f'blrm({CURVE}, between = lognormal(median = [1, 1], sd = 1, groups = "old"))',
            "first item",
        ),
        (ONE + GROUPS, f"blrm({CURVE}, {BETWEEN}, exchangeable = 80)", "less than or equal to 1"),
        (
            ONE + GROUPS,
            f"blrm({CURVE}, {BETWEEN}, alone = normal(mean = [0, 0], sd = [1, 1]))",
            "needs `exch",
        ),
        (ONE, f"blrm({CURVE}, exchangeable = 0.8)", "need `between`"),
        (ONE, f"blrm({CURVE}, window = 0)", "greater than 0"),
        (ONE, "crm(skeleton = [0.1, 0.2, 0.3], sd = 1)", "3 values, but there are 2 doses"),
        (ONE, "crm(skeleton = [0.2, 0.1], sd = 1)", "must rise with the dose"),
        (ONE, "crm(skeleton = [10, 20], sd = 1)", "above 0 and below 1"),
        ("", "crm(skeleton = [0.1, 0.2], sd = 1)", "needs a `doses` statement"),
        (ONE + GROUPS, "crm(skeleton = [0.1, 0.2], sd = 1)", "cannot borrow"),
    ],
)
def test_a_model_that_does_not_suit_its_rule_is_refused_at_its_statement(header, model, words):
    [problem] = problems(f"{header}\nmodel {model};\n{ALL}")
    assert words in f"{problem.message} {problem.advice}"
    assert problem.place.line == 2


def test_the_english_states_every_number_of_a_borrowing_combination():
    rule = doserule.parse(f"""{TWO} {GROUPS} model combination(
        a = blrm(reference = 3, prior = normal(mean = [-1.1, 0.1], sd = [2.1, 1.1]), exchangeable = 0.85,
          alone = normal(mean = [-2.2, 0.2], sd = [2.3, 1.3]),
          between = lognormal(median = [0.26, 0.13], sd = 0.71)),
        b = blrm({CURVE}, {STRATA.format("old")}),
        interaction = saturating(mean = 0.4, sd = 1.21,
          between = lognormal(median = 0.14, sd = 0.72))); {ALL}""")
    wording = rule.program.model.settings.wording()
    for words in (
        "-1.1 and 0.1",
        "2.1 and 1.1",
        "0.85",
        "-2.2 and 0.2",
        "2.3 and 1.3",
        "0.26 and 0.13",
        "0.71",
    ):
        assert words in wording
    for words in (
        "“old”",
        "2 and 2",
        "2x / (1 + x), where x = (a / 3) × (b / 2)",
        "0.4",
        "1.21",
        "0.14",
        "0.72",
    ):
        assert words in wording


def test_a_drug_s_reference_in_another_unit_is_pointed_out():
    model = f"combination({A}, {B.replace('= 2,', '= 2000,')}, interaction = {ETA})"
    data = {"a": [1], "b": [10], "n": [3], "dlt": [0]}
    findings = doserule.parse(f"{TWO} model {model}; define x = mean(tox); {ALL}").run(data=data).findings
    [message] = [finding.message for finding in findings if finding.code == "reference-far-from-doses"]
    assert "`b`, 2000" in message


@pytest.fixture
def own_registry(monkeypatch):
    registry.find(Model, "blrm")
    monkeypatch.setattr(registry, "_plugins", dict(registry._plugins))


def run(model, expression, header=ONE, data=DATA):
    trace = doserule.parse(f"{header} model {model}; define x = {expression}; {ALL}").run(data=data)
    return np.array([row.values["x"] for row in trace.table])


class Uniform(SampledModel):
    """Each dose has its own uniform prior."""

    def normals(self, treatments):
        return len(treatments.doses.labels)

    def probabilities(self, z, treatments):
        return special.ndtr(z[treatments.dose])

    def wording(self):
        return "Each DLT probability is uniform."


def test_a_sampled_plug_in_needs_no_likelihood_and_gets_a_window(own_registry):
    register(Model("uniform", Uniform))
    assert run("uniform()", "mean(tox)") == pytest.approx([1 / 5, 3 / 5], abs=0.005)
    half_way = {"patient": ["a"], "dose": [10], "dlt": [0], "followup": [5]}
    # The density is proportional to 1 - p / 2.
    assert run("uniform(window = 10)", "mean(tox)", data=half_way) == pytest.approx([4 / 9, 1 / 2], abs=0.007)


@pytest.mark.parametrize(
    ("method", "wrong", "words"),
    [
        ("probabilities", lambda self, z, rows: z[rows.dose], "must lie from 0 to 1"),
        ("probabilities", lambda self, z, rows: np.nan * z[rows.dose], "must lie from 0 to 1"),
        ("probabilities", lambda self, z, rows: special.ndtr(z[0]), "shape"),
        ("probabilities", lambda self, z, rows: special.ndtr(z, out=z), "read-only"),
        ("redraw", lambda self, z, rows, rng: rng.shuffle(z, axis=1), "changes the probabilities"),
        ("normals", lambda self, rows: 0, "can be sampled"),
        ("normals", lambda self, rows: 10**9, "can be sampled"),
        ("normals", lambda self, rows: 2.5, "TypeError"),
    ],
)
def test_an_impossible_answer_from_a_sampled_plug_in_gives_no_decision(own_registry, method, wrong, words):
    register(Model("wrong", type("Wrong", (Uniform,), {method: wrong})))
    with pytest.raises(doserule.DoseRuleError, match=words):
        run("wrong()", "mean(tox)")


def test_a_plug_in_whose_groups_share_a_number_that_it_calls_their_own_is_refused(own_registry):
    class Leaky(Uniform):
        @property
        def borrows(self):
            return True

        def group_normals(self, treatments):
            return [np.array([[0, 1]])]

        def probabilities(self, z, treatments):
            return special.ndtr(z[treatments.group] + z[0])

    register(Model("leaky", Leaky))
    with pytest.raises(doserule.DoseRuleError, match="affects another group"):
        run("leaky()", "mean(tox)", ONE + GROUPS, {**DATA, "group": ["new", "old"]})


class Marginals(Posterior):
    def __init__(self, law):
        self.law = law

    def cdf(self, tox, accuracy):
        return Estimate(self.law.cdf(tox), 0 * self.law.cdf(tox))

    def mean(self):
        return Estimate(self.law.mean(), 0 * self.law.mean())

    def sd(self):
        return Estimate(self.law.std(), 0 * self.law.std())


class Released(ToxicityModel):
    window: float = 3
    """Its own setting, which has nothing to do with follow-up."""

    def fit(self, doses, n, dlt, *, shared_grid=False):
        return Marginals(stats.beta(1 + dlt, 1 + n - dlt))

    def wording(self):
        return "Each DLT probability is uniform."


def test_an_exact_plug_in_serves_any_expression_that_reads_one_dose_at_a_time(own_registry):
    register(Model("released", Released))
    many = {**DATA, "n": [3, 30_000], "dlt": [0, 15_010]}
    truth = stats.beta([1, 15_011], [4, 14_991]).sf(0.5)
    assert run("released()", "P(tox * tox > 0.25)", data=many) == pytest.approx(truth, abs=0.011)
    for expression in ("P(tox == max(tox))", "mean(tox - tox at (dose == 10))"):
        rule = f"{ONE} model released(); define x = {expression}; select highest x; else none"
        [problem] = problems(rule, data=DATA)
        assert "draws" in problem.advice
