"""Sampled models in a run, against integrals that are written out here from each model's definition."""

import tracemalloc

import numpy as np
import pytest
from helpers import outcome
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import doserule
from doserule.inference.sampler import has_converged

DOSES, AMOUNTS = "doses 10, 20, 40 mg;", np.array([10.0, 20, 40])
PRIOR = "prior = normal(mean = [-1, 0], sd = [1.5, 0.8], correlation = 0.3)"
CURVE = f"reference = 40, {PRIOR}"
DATA = {"dose": [10, 20, 40], "n": [3, 6, 3], "dlt": [0, 1, 2]}
ALL = "select all; else none"
OVERDOSE = "define x = P(tox >= 0.33);"
DRAWS = 400_000


def column(text, data, name="x"):
    trace = doserule.parse(f"{text} {ALL}").run(data=data)
    assert "fit-not-converged" not in [finding.code for finding in trace.findings]
    return np.array([[row.values[name], row.mcse.get(name) or 0] for row in trace.table]).T


def assert_near(found, truth, own_error=0.0):
    value, mcse = found
    assert mcse.max() <= 0.003
    assert (np.abs(value - truth) <= 4 * np.hypot(mcse, own_error) + 1e-4).all()


def assert_weighted(found, values, log_weights):
    """Against importance sampling from the prior, allowing for its error."""
    weights = special.softmax(log_weights)
    truth = values @ weights
    assert_near(found, truth, np.sqrt((values - truth[:, None]) ** 2 @ weights**2))


def curve_prior(rng, size=DRAWS):
    return rng.multivariate_normal([-1, 0], [[2.25, 0.36], [0.36, 0.64]], size).T


def logistic(parameters, amounts=AMOUNTS):
    return special.expit(parameters[0] + np.exp(parameters[1]) * np.log(amounts / 40)[:, None])


def log_likelihood(tox, n, dlt):
    n, dlt = np.array(n)[:, None], np.array(dlt)[:, None]
    return (special.xlogy(dlt, tox) + special.xlog1py(n - dlt, -tox)).sum(axis=0)


@settings(max_examples=6, deadline=None)
@given(
    st.lists(st.sampled_from([(3, 0), (3, 1), (3, 3), (12, 2), (20, 0), (20, 12)]), min_size=3, max_size=3)
)
def test_a_sampled_blrm_agrees_with_its_own_quadrature_even_under_a_mixture_prior(counts):
    tight = "normal(weight = 0.8, mean = [-2.5, 0.3], sd = [0.5, 0.3], correlation = -0.3)"
    rule = f"""{DOSES} model blrm(reference = 40, prior = [{tight},
        normal(weight = 0.2, mean = [0, 0], sd = [2, 1])]);
        {OVERDOSE} define sampled = P(2 * tox >= 0.66);"""
    data = {**DATA, "n": [n for n, _ in counts], "dlt": [dlt for _, dlt in counts]}
    exact, no_error = column(rule, data)
    assert not no_error.any()
    assert_near(column(rule, data, "sampled"), exact)


def test_a_rare_and_narrow_component_of_a_mixture_keeps_its_share():
    rule = """doses 10, 20, 40, 60 mg; define x = mean(tox); define sampled = mean(1 * tox);
        model blrm(reference = 60, prior = [
          normal(weight = 0.99, mean = [1.76, -0.06], sd = [6, 0.15], correlation = 0.57),
          normal(weight = 0.01, mean = [0, 0.7], sd = [0.1, 0.5])]);"""
    data = {"dose": [10, 20, 40, 60], "n": [3, 250, 60, 3], "dlt": [0, 30, 25, 2]}
    assert_near(column(rule, data, "sampled"), column(rule, data)[0])


TWO_MODES = """doses 10, 20, 40, 60 mg; define x = mean(1 * tox); define exact = mean(tox);
    model blrm(reference = 60, prior = [
      normal(weight = 0.5, mean = [1.12, 0.67], sd = [0.3, 0.5], correlation = 0.63),
      normal(weight = 0.5, mean = [1.99, 0.47], sd = [0.3, 2], correlation = 0.76)]{});"""
IN_CONFLICT = {"dose": [10, 20, 40, 60], "n": [250, 20, 253, 3], "dlt": [154, 1, 128, 2]}


def with_identical_groups(count):
    others = ", ".join(f'"{number}"' for number in range(count))
    rule = TWO_MODES.format(", between = lognormal(median = [0, 0], sd = 0)")
    return f'group "own" borrows from {others}; {rule}', {**IN_CONFLICT, "group": ["own", "0", "0", "own"]}


def test_a_mode_that_only_the_whole_likelihood_favours_gets_its_share():
    exact, _ = column(TWO_MODES.format(""), IN_CONFLICT, "exact")
    assert_near(column(TWO_MODES.format(""), IN_CONFLICT), exact)
    assert_near(column(*with_identical_groups(2)), exact)


def test_a_mixture_in_conflict_is_distrusted_where_it_is_too_large_to_search_for_modes():
    rule, data = with_identical_groups(20)
    trace = doserule.parse(f"{rule} {ALL}").run(data=data)
    assert any("may have missed part of the posterior" in finding.message for finding in trace.findings)


def test_a_patient_without_a_dlt_counts_where_the_prior_made_one_all_but_certain():
    rule = """doses 0.001, 0.1, 100 mg; define x = mean(tox); define sampled = mean(1 * tox); model blrm(
        reference = 0.001, prior = normal(mean = [-3.63, 0.99], sd = [1, 0.15], correlation = 0.69));"""
    data = {"dose": [0.001, 0.1, 100], "n": [60, 1, 3], "dlt": [1, 0, 2]}
    assert_near(column(rule, data, "sampled"), column(rule, data)[0])


def test_a_time_to_event_crm_counts_each_pending_patient_by_their_follow_up():
    data = {"patient": list("abcde"), "dose": [10, 10, 20, 20, 20], "dlt": [0, 0, 1, 0, 0]}
    data["followup"] = [28, 40, 5, 7, 21]
    theta = np.linspace(-10, 10, 20_001)
    tox = np.array([[0.1], [0.25], [0.4]]) ** np.exp(theta)
    weights = (
        stats.norm.pdf(theta, 0, 1.2) * (1 - tox[0]) ** 2 * tox[1] * (1 - tox[1] / 4) * (1 - 0.75 * tox[1])
    )
    rule = f"{DOSES} model crm(skeleton = [0.1, 0.25, 0.4], sd = 1.2, window = 28); define x = mean(tox);"
    assert_near(column(rule, data), np.average(tox, axis=1, weights=weights))


def test_a_blrm_with_a_window_is_exact_once_everyone_has_finished_it():
    data = {"patient": list("abc"), "dose": [10] * 3, "dlt": [0, 0, 1]}
    windowed = column(
        f"{DOSES} model blrm({CURVE}, window = 28); {OVERDOSE}", {**data, "followup": [28, 30, 2]}
    )
    assert (windowed == column(f"{DOSES} model blrm({CURVE}); {OVERDOSE}", data)).all()


@pytest.mark.parametrize("kind", ["linear", "saturating"])
def test_a_combination_follows_its_formula_also_where_a_drug_is_not_given(kind):
    rng, a, b = np.random.default_rng(1), np.array([0, 0, 40, 40.0]), np.array([20, 80, 20, 80.0])
    safe = (1 - logistic(curve_prior(rng), a.clip(1)) * (a > 0)[:, None]) * (
        1 - logistic(curve_prior(rng), b)
    )
    x = a * b / 1600
    gamma = x if kind == "linear" else 2 * x / (1 + x)
    tox = special.expit(special.logit(1 - safe) + gamma[:, None] * rng.normal(0.5, 1, DRAWS))
    rule = f"""doses a = 0, 40 mg with b = 20, 80 mg; {OVERDOSE}
        model combination(b = blrm({CURVE}), a = blrm({CURVE}), interaction = {kind}(mean = 0.5, sd = 1));"""
    found = column(rule, {"a": [0, 40], "b": [80, 20], "n": [6, 3], "dlt": [1, 1]})
    assert_weighted(found, tox >= 0.33, log_likelihood(tox[1:3], [6, 3], [1, 1]))


def test_a_drug_given_alone_with_no_interaction_follows_its_own_blrm():
    rule = f"""doses a = 10, 20, 40 mg with b = 0, 5 mg; {OVERDOSE}
        model combination(a = blrm({CURVE}), b = blrm({CURVE}), interaction = linear(mean = 0, sd = 0));"""
    found = column(rule, {"a": DATA["dose"], "b": [0] * 3, "n": DATA["n"], "dlt": DATA["dlt"]})
    assert_near(found[:, ::2], column(f"{DOSES} model blrm({CURVE}); {OVERDOSE}", DATA)[0])


def test_each_group_borrows_by_its_own_stratum_or_stands_alone():
    rng = np.random.default_rng(2)
    mean, rho = curve_prior(rng), rng.uniform(-1, 1, DRAWS)

    def group(medians):
        sds, z = (
            np.array(medians)[:, None] * rng.lognormal(0, [[0.5], [0.3]], (2, DRAWS)),
            rng.normal(size=(2, DRAWS)),
        )
        follows = mean + sds * [z[0], rho * z[0] + np.sqrt(1 - rho**2) * z[1]]
        return np.where(rng.random(DRAWS) < 0.7, follows, rng.normal([[-3], [0]], [[1], [0.5]], (2, DRAWS)))

    own, other = logistic(group([0.1, 0.1])), logistic(group([1, 0.5]), np.array([15.0, 100]))
    rule = f"""{DOSES} group "new" borrows from "Old"; {OVERDOSE}
        model blrm({CURVE}, exchangeable = 0.7, alone = normal(mean = [-3, 0], sd = [1, 0.5]),
          between = [lognormal(median = [0.1, 0.1], sd = [0.5, 0.3]),
            lognormal(median = [1, 0.5], sd = [0.5, 0.3], groups = ["old"])]);"""
    data = {"group": ["new", "old", "old"], "dose": [20, 15, 100], "n": [3, 12, 6], "dlt": [1, 5, 6]}
    log_weights = log_likelihood(own[1:2], [3], [1]) + log_likelihood(other, [12, 6], [5, 6])
    assert_weighted(column(rule, data), own >= 0.33, log_weights)


def test_groups_that_cannot_differ_are_pooled():
    rule = f"""{DOSES} group "new" borrows from "old"; {OVERDOSE}
        model blrm({CURVE}, between = lognormal(median = [0, 0], sd = 0));"""
    pooled, _ = column(f"{DOSES} model blrm({CURVE}); {OVERDOSE}", DATA)
    assert_near(column(rule, {**DATA, "group": ["new", "old", "old"]}), pooled)


def test_many_groups_with_a_fixed_spread_give_the_posterior_of_their_shared_mean():
    others = [str(number) for number in range(60)]
    names = ", ".join(f'"{name}"' for name in others)
    rule = f"""{DOSES} group "new" borrows from {names}; {OVERDOSE}
        model blrm({CURVE}, between = lognormal(median = [0.5, 0], sd = 0));"""
    dlts = np.arange(60) % 4
    found = column(rule, {"group": others, "dose": [40] * 60, "n": [6] * 60, "dlt": dlts})
    # At the reference dose, a group's likelihood is an integral over its own log α alone.
    rng, means = np.random.default_rng(1), np.linspace(-9, 7, 1601)
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    tox = special.expit(means[:, None] + 0.5 * nodes)
    log_fit = sum(np.log(stats.binom.pmf(dlt, 6, tox) @ weights) for dlt in dlts)
    shared = curve_prior(rng)
    own = [shared[0] + rng.normal(0, 0.5, DRAWS), shared[1]]
    assert_weighted(found, logistic(own) >= 0.33, np.interp(shared[0], means, log_fit))


def test_many_doses_take_little_more_memory_than_their_draws():
    amounts = ", ".join(map(str, range(1, 301)))
    rule = doserule.parse(f"doses {amounts} mg; model blrm({CURVE}); define x = P(2 * tox >= 0.66); {ALL}")
    tracemalloc.start()
    try:
        trace = rule.run(data=DATA)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.6 * 8 * 300 * trace.table[0].draws["x"]


def test_separate_models_are_independent_even_of_the_same_events():
    rule = f"""{DOSES} model blrm({CURVE}); model twin = blrm({CURVE});
        model eff = beta(a = 1, b = 1, events = response);
        {OVERDOSE} define active = P(eff > 0.3);
        define all_three = P(tox >= 0.33 and twin >= 0.33 and eff > 0.3);"""
    data = {**DATA, "response": [0, 3, 2]}
    truth = column(rule, data)[0] ** 2 * column(rule, data, "active")[0]
    assert_near(column(rule, data, "all_three"), truth)


def test_a_beta_model_can_compare_its_doses():
    rule = "doses 10, 20 mg; model beta(a = 1, b = 1); define x = P(tox == max(tox));"
    # Beta(2, 1) exceeds Beta(1, 2) five times in six.
    assert_near(column(rule, {"dose": [10, 20], "n": [1, 1], "dlt": [0, 1]}), [1 / 6, 5 / 6])


BORROWING = f"""{DOSES} group "new" borrows from "old"; {OVERDOSE}
    model blrm({CURVE}, between = lognormal(median = [0.25, 0.125], sd = 0.7), exchangeable = 0.8);"""
GROUPS = {"group": ["new", "old", "old"], **DATA}


def test_a_run_repeats_whatever_the_order_of_the_rows():
    backwards = {name: values[::-1] for name, values in GROUPS.items()}
    assert (column(BORROWING, GROUPS) == column(BORROWING, backwards)).all()


def test_stated_errors_match_how_much_fits_differ():
    rule = f"{DOSES} model {{0}} = crm(skeleton = [0.1, 0.25, 0.4], sd = 1.2); define x = P({{0}} >= 0.33);"
    values, errors = np.moveaxis([column(rule.format(f"m{seed}"), DATA) for seed in range(40)], 1, 0)
    assert values.std(axis=0, ddof=1) / errors.mean(axis=0) == pytest.approx([1, 1, 1], abs=0.35)


def test_the_budget_of_sweeps_shrinks_with_the_size_of_the_model(monkeypatch):
    rule = doserule.parse(f"{BORROWING} {ALL}")
    usual = rule.run(data=GROUPS).table[0].draws["x"]
    monkeypatch.setattr("doserule.inference.sampler._MOST_NORMALS_SWEPT", 100)
    assert rule.run(data=GROUPS).table[0].draws["x"] < usual


def test_a_fit_that_runs_out_of_warm_up_is_never_stable(monkeypatch):
    monkeypatch.setattr("doserule.inference.sampler._LONGEST_WARM_UP", 2)
    trace = doserule.parse(f"{BORROWING} admissible where x <= 0.9; select highest dose; else none").run(
        data=GROUPS
    )
    assert "fit-not-converged" in [finding.code for finding in trace.findings]
    assert outcome(trace.decisions[0]) == ["40"]
    assert trace.decisions[0].stability == "unstable"


def test_a_fit_whose_chains_may_have_missed_the_main_mode_is_distrusted():
    rule = f"""doses 10, 20, 40, 60 mg; define x = mean(1 * tox); model blrm(reference = 10, prior = [
        normal(weight = 0.99, mean = [-2.66, 0.11], sd = [0.1, 0.15], correlation = 0.87),
        normal(weight = 0.01, mean = [2.68, 0.89], sd = [1, 0.15], correlation = 0.66)]); {ALL}"""
    trace = doserule.parse(rule).run(data={"dose": [20, 40], "n": [250, 250], "dlt": [162, 90]})
    assert any("may have missed part of the posterior" in finding.message for finding in trace.findings)


def test_chains_that_agree_fail_if_they_drift_or_their_populations_differ():
    draws = np.random.default_rng(0).uniform(0.2, 0.4, (3, 2048, 16))
    assert has_converged(draws)
    assert not has_converged(draws + np.linspace(0.01, 0, 16))
    assert not has_converged(draws + 0.01 * (np.arange(2048) < 256)[:, None])


def test_a_dlt_with_no_drug_given_is_refused_and_not_passed_over():
    rule = f"""doses a = 0, 40 mg with b = 0, 80 mg; {OVERDOSE}
        model combination(a = blrm({CURVE}), b = blrm({CURVE}), interaction = linear(mean = 0, sd = 1));"""
    assert column(rule, {"a": [0], "b": [0], "n": [3], "dlt": [0]})[0, 0] == 0
    with pytest.raises(doserule.DoseRuleError, match=r"0\+0 mg, to which the model gives no risk"):
        column(rule, {"a": [0], "b": [0], "n": [3], "dlt": [1]})


@pytest.mark.parametrize(
    ("model", "dlt", "words"),
    [
        ("blrm(reference = 40, prior = normal(mean = [-4, 0], sd = [0.5, 0.5]))", [0, 2, 2], "so many"),
        ("crm(skeleton = [0.7, 0.8, 0.9], sd = 0.2)", [0, 0, 0], "so few"),
        ("beta(a = 1, b = 60)", [0, 0, 3], "so many"),
        (f"blrm({CURVE})", [0, 2, 2], None),
        ("beta(a = 1, b = 1)", [3, 0, 3], None),
    ],
)
def test_data_that_the_prior_all_but_ruled_out_are_a_finding(model, dlt, words):
    trace = doserule.parse(f"{DOSES} model {model}; {OVERDOSE} {ALL}").run(data={**DATA, "dlt": dlt})
    messages = [finding.message for finding in trace.findings if finding.code == "prior-conflict"]
    assert [words in message for message in messages] == ([True] if words else [])
