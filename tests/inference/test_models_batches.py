"""Many trials under one model: the ways of pending patients, a simulation's states, and predictions."""

import numpy as np
import pytest
from scipy import stats

import doserule
from doserule.inference.fitting import BatchFit, Predictive, model_curve, model_tables
from doserule.language import tree
from doserule.trial.course import Borrowed, Cohort, Course
from doserule.trial.history import History

CURVE = "reference = 40, prior = normal(mean = [-1, 0], sd = [2, 1])"
EXACT = "define p = P(tox >= 0.33); define m = mean(tox); define s = sd(tox); define q = quantile(tox, 0.8);"
SAMPLED = EXACT.replace("(tox", "(1 * tox")
POOLED = f'group "new" borrows from "old"; model blrm({CURVE}, between = lognormal(median = [0, 0], sd = 0));'


def compiled(text):
    program = doserule.parse(f"doses 10, 20, 40 mg; {text} select all; else none").program
    nodes = [node for node in tree.walk(program.expressions()) if isinstance(node, tree.Posterior)]
    return program, program.doses, nodes


def trials(*rows):
    """Each row has the patients at each dose, and then the DLTs."""
    return History.empty(3, [], 10_000).with_rows(np.array(rows, np.uint16))


def one_by_one(fit, history, **options):
    program, doses, nodes = fit
    tables = model_tables(program, doses, history, nodes, **options)
    assert not any(table.distrusted for table in tables)
    return {node.column: [table.columns[node.column] for table in tables] for node in nodes}


def values(columns):
    return np.column_stack([column.values for column in columns])


STATES = trials(
    [0] * 6, [3, 0, 0, 3, 0, 0], [3, 6, 3, 0, 1, 2], [30, 30, 0, 0, 9, 0], [3000, 3000, 0, 300, 900, 0]
)


def test_shared_draws_agree_with_quadrature_also_for_a_state_that_needs_its_own_fit():
    exact = one_by_one(compiled(f"model blrm({CURVE}); {EXACT}"), STATES)
    found = BatchFit(*compiled(f"model blrm({CURVE}); {SAMPLED}"))(STATES)
    for name, columns in exact.items():
        assert found[name] == pytest.approx(values(columns), abs=0.02 if name == "q" else 0.015)


def test_a_state_has_the_same_values_in_any_batch():
    design = compiled(f"model blrm({CURVE}); {SAMPLED}")
    together, fresh = BatchFit(*design)(STATES), BatchFit(*design)
    for state in (3, 1, 4):
        for name, alone in fresh(STATES[state : state + 1]).items():
            assert (alone[:, 0] == together[name][:, state]).all()


def test_states_before_and_after_the_trial_so_far_count_borrowed_patients_once():
    course = Course((Cohort(0, 3, 0), Cohort(1, 3, 1)), borrowed=(Borrowed("old", (40.0,), 9, 4),))
    states = trials([0] * 6, [3, 0, 0, 0, 0, 0], [3, 3, 0, 0, 1, 0], [3, 6, 0, 0, 4, 0])
    pooled = states.after_backfill(2, {"n": 9, "dlt": 4})
    exact = one_by_one(compiled(f"model blrm({CURVE}); {EXACT}"), pooled)
    found = BatchFit(*compiled(POOLED + EXACT), course)(states)
    assert found["p"] == pytest.approx(values(exact["p"]), abs=0.02)


def test_ways_that_share_a_fit_each_keep_a_small_and_honest_error():
    ways = trials(*([3, 3, 6, 0, 0, dlt] for dlt in range(7)))
    exact = one_by_one(compiled(f"model blrm({CURVE}); {EXACT}"), ways)
    found = one_by_one(compiled(f"model blrm({CURVE}); {SAMPLED}"), ways)
    for truth, column in zip(exact["p"], found["p"], strict=True):
        assert column.mcse.max() <= 0.003
        assert (np.abs(column.values - truth.values) <= 4 * column.mcse + 1e-4).all()


def test_four_times_the_effort_halves_the_error():
    fit = compiled("model crm(skeleton = [0.1, 0.25, 0.4], sd = 1); define p = P(tox >= 0.33);")
    assert one_by_one(fit, STATES[2:3], effort=4)["p"][0].mcse.max() <= 0.0015


def test_an_expression_that_reads_the_data_is_worked_out_for_each_state():
    found = BatchFit(*compiled("model beta(a = 1, b = 1); define p = P(tox > dlt / n);"))(STATES[1:3])["p"]
    assert found[:, 1] == pytest.approx(stats.beta([1, 2, 3], [4, 6, 2]).sf([0, 1 / 6, 2 / 3]), abs=0.015)
    assert np.isnan(found[:, 0]).tolist() == [False, True, True]


def test_the_next_cohort_under_a_beta_model_is_beta_binomial():
    program, doses, _ = compiled("model beta(a = 0.5, b = 2);")
    found = Predictive(program, doses)(STATES[1:3], np.array([0, 1]), 4)
    assert found == pytest.approx(stats.betabinom(4, [3.5, 1.5], [2, 7]).pmf(np.arange(5)[:, None]))


def test_a_sampled_curve_agrees_with_the_exact_one():
    exact = model_curve(*compiled(f"model blrm({CURVE});")[:2], Course((Cohort(1, 12, 3),)))
    course = Course((Cohort(1, 3, 1),), borrowed=(Borrowed("old", (20.0,), 9, 2),))
    sampled = model_curve(*compiled(POOLED)[:2], course)
    assert sampled.keys() == exact.keys()
    for name, truth in exact.items():
        assert sampled[name] == pytest.approx(truth, abs=0.015)


@pytest.mark.parametrize(
    ("event", "is_product"),
    [
        ("tox < 0.33 and raw > 0.2", True),
        ("0.1 <= tox < 0.5 and not raw > 0.6 and tox > 0.16", True),
        ("tox < 0.33 or raw > 0.6", False),
        ("tox < raw and raw < 0.5", False),
        ("tox < 0.33 and raw > 0.2 and level < 3", False),
    ],
)
def test_an_event_in_two_models_has_the_probability_in_a_batch_that_a_run_gives(event, is_product):
    design = compiled(f"model blrm({CURVE}); model raw = beta(a = 1, b = 2); define p = P({event});")
    fit, by_run = BatchFit(*design), values(one_by_one(design, STATES[:4])["p"])
    assert fit(STATES[:4])["p"] == pytest.approx(by_run, abs=0.015)
    assert fit.is_sampled is not is_product


def test_a_model_keeps_its_own_window_beside_one_whose_window_is_shorter():
    def risks(first_window):
        crm = "crm(skeleton = [0.1, 0.2, 0.3], sd = 1, window = {})"
        text = f"""doses 10, 20, 40 mg; model {crm.format(first_window)}; model raw = {crm.format(28)};
            define risk = P(raw > 0.3); select lowest risk; else none"""
        data = {"dose": [10] * 3, "dlt": [0] * 3, "followup": [15] * 3}
        return doserule.parse(text).run(data=data).tables()["table"]["risk"]

    assert risks(14) == pytest.approx(risks(28), abs=0.01)
