import numpy as np
from helpers import outcome
from hypothesis import given, settings
from hypothesis import strategies as st
from random_rules import as_floats, both, either, negated, rules, tables

import doserule
from doserule.render.terminal import screen

any_table = st.integers(1, 5).flatmap(tables)


def outcomes(trace):
    return {decision.name: outcome(decision) for decision in trace.decisions}


@settings(max_examples=300)
@given(rules(), any_table)
def test_outcomes_agree_with_an_exact_interpreter_and_are_never_inadmissible(rule, table):
    text, expected = rule
    trace = doserule.parse(text).run(summary=as_floats(table))
    assert outcomes(trace) == expected(table)
    for decision in trace.decisions:
        assert all(table["risk"][table["dose"].index(int(dose))] <= 0.25 for dose in decision.doses)
    assert max(map(len, screen(trace).splitlines())) <= 80


@given(rules(), any_table, st.randoms())
def test_row_order_never_matters(rule, table, random):
    order = random.sample(range(len(table["dose"])), len(table["dose"]))
    shuffled = {name: [cells[i] for i in order] for name, cells in as_floats(table).items()}
    assert outcomes(doserule.parse(rule[0]).run(summary=shuffled)) == rule[1](table)

    labelled = {**shuffled, "dose": ["edcba"[i] for i in order]}
    stated = f"doses {', '.join('edcba'[: len(order)])};"
    stated += "admissible where risk <= 0.25; select highest dose; else none"
    in_order = {**as_floats(table), "dose": list("edcba"[: len(order)])}
    assert outcomes(doserule.parse(stated).run(summary=labelled)) == outcomes(
        doserule.parse(stated).run(summary=in_order)
    )


@given(rules(), st.integers(1, 5).flatmap(lambda doses: st.lists(tables(doses), min_size=2, max_size=6)))
def test_run_and_run_batch_agree(rule, batch):
    compiled, doses = doserule.parse(rule[0]), batch[0]["dose"]
    columns = {
        name: np.array([as_floats(table)[name] for table in batch]) for name in ("target", "risk", "n")
    }
    results = compiled.run_batch({"dose": doses, **columns})
    for index, table in enumerate(batch):
        for decision in compiled.run(summary=as_floats(table)).decisions:
            result = results[decision.name]
            assert [str(dose) for dose in np.compress(result.selected[index], doses)] == decision.doses
            assert result.undecided[index] == (decision.outcome == "undecided")
            assert (result.labels[result.label[index]] if result.none[index] else None) == decision.label


@settings(max_examples=150)
@given(rules(), any_table)
def test_the_traces_verdicts_imply_its_outcome(rule, table):
    trace = doserule.parse(rule[0]).run(summary=as_floats(table))
    doses = [row.dose for row in trace.table]
    for condition in trace.conditions:
        parts = zip(*(trace.conditions[part].verdicts for part in condition.parts), strict=True)
        if join := {"and": both, "or": either, "not": lambda row: negated(row[0])}.get(condition.kind):
            assert condition.verdicts == list(map(join, parts))

    def verdicts(clauses):
        return list(
            map(both, zip(*(trace.conditions[clause.condition].verdicts for clause in clauses), strict=True))
        )

    for decision in trace.decisions:
        assert decision.admissible == list(
            np.compress(np.array(verdicts(decision.admissible_clauses), bool), doses)
        )
        for branch in decision.branches:
            eligibility = verdicts([*decision.admissible_clauses, *branch.clauses])
            assert branch.eligible == [
                dose for dose, verdict in zip(doses, eligibility, strict=True) if verdict
            ]
        assert not any(branch.eligible for branch in decision.branches[:-1])
        left = branch.eligible
        for step in branch.steps:
            assert step.candidates == left and set(step.kept) <= set(left)
            left = step.kept
        met = both(requirement.verdict for requirement in branch.requirements)
        open_tie = len(left) != 1 and bool(branch.steps) and branch.steps[-1].text != "all"
        if None in eligibility or open_tie or met is None:
            assert decision.outcome == "undecided" and decision.cause
        else:
            assert decision.doses == (left if met else [])
            assert sorted(decision.doses + [loss.dose for loss in decision.losses]) == sorted(doses)


@settings(max_examples=60)
@given(rules(), any_table, st.sampled_from([0, 0.02, 0.05, 0.1, 0.2, 0.21, 0.25, 0.27, 0.3, 0.5, 0.7, 1]))
def test_a_cutoff_within_its_tipping_points_keeps_the_outcome(rule, table, cutoff):
    trace = doserule.parse(rule[0]).run(summary=as_floats(table))
    moved = doserule.parse(rule[0].replace("risk <= 0.25", f"risk <= {cutoff}", 1)).run(
        summary=as_floats(table)
    )
    for decision, other in zip(trace.decisions, moved.decisions, strict=True):
        low, high = decision.tipping_points[0].low, decision.tipping_points[0].high
        above_low = not low or cutoff > low.value or (cutoff == low.value and low.included)
        below_high = not high or cutoff < high.value or (cutoff == high.value and high.included)
        if above_low and below_high:
            assert outcome(other) == outcome(decision)
        for edge in filter(None, (low, high)):
            assert outcome(edge.beyond) != outcome(decision)
            if cutoff == edge.value and not edge.included:
                assert outcome(other) == outcome(edge.beyond)
