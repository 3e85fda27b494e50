import pytest
from authoring.walked_rules import (
    BLRM,
    CLOSED,
    DOSES,
    ONE_UP,
    TRIAL,
    WALK_CODES,
    columns_of,
    decision_on,
    design,
)

import doserule
from doserule.core.alert_codes import ALERTS, WAIVABLE_FINDINGS

SLIP_CODES = {*WAIVABLE_FINDINGS, "not-a-dose", "repeated-condition"}
SHORT = DOSES + "trial cohorts(start = 10, size = 3, max_patients = 12);"
CRM = SHORT + "model crm(skeleton = [0.05, 0.1, 0.2, 0.3], sd = 1); define estimate = mean(tox);"
BANDS = "define excessive = P(0.33 <= tox < 0.6); define unacceptable = P(tox >= 0.6);"
TWO_DRUGS = (
    'doses a = 1, 2, 3 mg with b = 1, 2, 3 mg; trial cohorts(start = "1+1", size = 3, max_patients = 6);'
)


def limited(condition, head=SHORT):
    return design(CLOSED, condition, head=head)


def stepping(step):
    return limited(f"level <= level at current + ({step})")


def stopping(condition, head=SHORT, tail=""):
    select = f'select highest dose; stop when {condition} "enough";'
    return design(ONE_UP, head=head, select=select, tail=tail)


def result(clause):
    return f"decision mtd {{ eligible where {clause}; select highest dose; else none; }}"


def ending(clause):
    return design(CLOSED, ONE_UP, head=SHORT, tail=result(clause))


def modelled(condition, head=CRM):
    return design(ONE_UP, "estimate < 0.6", condition, head=head)


# The code, the rule around a slip, the slip, and what was meant.
SLIPS = [
    ("escalates-after-dlts", stepping, "if any(n >= 3 and dlt == 0) then 1 else 0", "1 - last_dlt"),
    (
        "escalates-after-dlts",
        lambda test: modelled(f"{test} or dose <= dose at current"),
        "last_dlt / last_n < 0.3 or last_dlt < sum(n) / 4",
        "last_dlt == 0",
    ),
    (
        "looser-after-toxicity",
        stepping,
        "if sum(g2) >= 2 then 1 else 0",
        "if sum(g2) >= 2 then 0 else 1",
    ),
    ("skips-a-dose", limited, "level at current - level <= 1", "level - level at current <= 1"),
    ("skips-a-dose", limited, f"{ONE_UP} or n == 0", "level <= level at current + 2"),
    (
        "skips-a-dose",
        lambda cap: design(cap, head=TWO_DRUGS, select="select highest a; ties highest b;"),
        "level(a) <= level(a) at current + 1",
        "level(a) <= level(a) at current + 1 and level(b) <= level(b) at current + 1",
    ),
    ("count-jumped-past", stopping, "sum(dlt) == 2", "sum(dlt) >= 2"),
    ("result-on-few-patients", ending, "sum(n) >= 6", "sum(n) >= 6 and n >= 3"),
    ("result-on-few-patients", ending, "n >= 6 or dlt < 2", "n >= 6 and dlt < 2"),
    ("result-on-few-patients", ending, "n >= 0 and dlt < 2", "n > 0 and dlt < 2"),
    (
        "result-after-toxic-stop",
        lambda clause: stopping("dlt at (level == 1) >= 2", tail=result(clause)),
        "n > 0",
        "n > 0 and dlt < 2",
    ),
    ("never-stops", lambda test: stopping(test, CRM), "estimate at (level == 1) > 0.9", "estimate > 0.4"),
    ("toxic-stop-waits", stopping, "n >= 3 and sum(dlt) >= 4", "n >= 3 and sum(dlt) >= 1"),
    ("count-never-matters", limited, f"{ONE_UP} and sum(dlt) < 40", f"{ONE_UP} and sum(dlt) < 4"),
    (
        "arm-never-acts",
        stepping,
        "if last_dlt >= 1 then 0 else if last_dlt >= 2 then -1 else 1",
        "if last_dlt >= 2 then -1 else if last_dlt >= 1 then 0 else 1",
    ),
    (
        "limit-bypassed",
        lambda word: design(
            f"severe < 0.01 {word} overdose <= 0.25", head=f"{SHORT} {BLRM} define severe = P(tox > 0.6);"
        ),
        "or",
        "and",
    ),
    ("reads-untried-dose", stepping, "if all(g2 >= 2) then 0 else 1", "if any(g2 >= 2) then 0 else 1"),
    ("reads-untried-dose", stepping, "if pending > 0 then 0 else 1", "if sum(pending) > 0 then 0 else 1"),
    (
        "reads-untried-dose",
        limited,
        "level <= max(level where dlt < 1) + 1",
        "level <= max(level where n > 0) + 1",
    ),
    ("whole-trial-count", stepping, "if sum(n) >= 3 then 1 else 0", "if n at current >= 3 then 1 else 0"),
    ("wrong-denominator", stopping, "last_dlt / sum(n) > 0.3", "sum(dlt) / sum(n where n > 0) > 0.3"),
    ("wrong-denominator", limited, "(dose - dose at current) / dose <= 0.5", "dose / dose at current <= 2"),
    ("not-a-dose", stopping, "any(dose == 1 and dlt >= 2)", "any(dose == 10 and dlt >= 2)"),
    ("not-a-dose", stopping, "dose at current == 1", "level at current == 1"),
    ("not-a-dose", stopping, "max(level where n > 0) == 80", "max(dose where n > 0) == 80"),
    (
        "ranking-misses-target",
        lambda step: design(ONE_UP, head=CRM, select=f"select {step}; ties lowest dose;"),
        "lowest 0.3 - estimate",
        "lowest abs(0.3 - estimate)",
    ),
    (
        "ranking-misses-target",
        lambda step: design(ONE_UP, head=CRM, select=f"select {step}; ties lowest dose;"),
        "highest abs(0.3 - estimate)",
        "highest 1 - estimate",
    ),
    (
        "limit-understates-risk",
        lambda share: modelled("bound < 0.5", f"{CRM} define bound = quantile(tox, {share});"),
        0.1,
        0.9,
    ),
    (
        "limit-understates-risk",
        lambda total: modelled("overdose <= 0.25", f"{CRM} {BANDS} define overdose = {total};"),
        "greatest(excessive, unacceptable)",
        "excessive + unacceptable",
    ),
    (
        "looser-on-fewer-patients",
        lambda arms: modelled(f"estimate <= (if n >= 6 then {arms})"),
        "0.2 else 0.35",
        "0.35 else 0.2",
    ),
    (
        "escalates-after-dlts",
        lambda rate: design(
            f"level <= level at current + (if {rate} < 0.24 then 1 else 0)",
            "dlt at current < 3 or dose < dose at current",
            head=SHORT,
        ),
        "last_dlt / last_n",
        "(dlt / n) at current",
    ),
    (
        "pending-taken-as-safe",
        lambda test: stepping(f"if ({test} and dlt == 0) at current then 1 else 0"),
        "n + pending >= 3",
        "n >= 3 and pending == 0",
    ),
    (
        "pending-taken-as-safe",
        lambda patients: stepping(f"if (dlt / {patients} < 0.24 and pending < 3) at current then 1 else 0"),
        "(n + pending)",
        "n",
    ),
    (
        "ignores-dlts",
        lambda tail: design(
            "risk at (level == 1) <= 0.9",
            head=f"{CRM} define risk = P(tox {tail});",
            select="select lowest dose;",
        ),
        "< 0.25",
        "> 0.25",
    ),
    ("stop-passed-by", stopping, "death >= 1", "sum(death) >= 1"),
    ("stop-passed-by", stopping, "n >= 6 or dlt >= 2", "n >= 6 or any(dlt >= 2)"),
    ("count-jumped-past", lambda test: stopping(test, DOSES), "n == 6", "n >= 6"),
    ("counts-doses", stopping, "count(dlt > 0) >= 3", "count(dlt > 0) >= 1"),
    (
        "reads-untried-dose",
        lambda count: limited(
            ONE_UP, f"define k = if {count} == 0 then 1 else 3;" + SHORT.replace("= 3", "= k")
        ),
        "dlt",
        "sum(dlt)",
    ),
    (
        "skips-a-dose",
        lambda word: design(
            f"a <= 2 * a at current {word} b <= 2 * b at current",
            head=TWO_DRUGS,
            select="select highest a; ties lowest b;",
        ),
        "or",
        "and",
    ),
    (
        "stop-passed-by",
        lambda count: design(
            ONE_UP, head=SHORT, select=f'select highest dose; require {count} < 2 else none "toxic";'
        ),
        "dlt",
        "sum(dlt)",
    ),
    (
        "reads-untried-dose",
        lambda test: design(
            ONE_UP, head=SHORT, select=f'select highest dose; require {test} else none "wait";'
        ),
        "pending == 0",
        "pending == 0 and pending at current == 0",
    ),
    (
        "result-on-few-patients",
        lambda count: (
            f"{SHORT} admissible where not at_or_above(dlt >= 2 and dlt >= n / 2);"
            + design(ONE_UP, head="", tail=result(f"{count} >= 6"))
        ),
        "sum(n)",
        "n",
    ),
    (
        "result-after-toxic-stop",
        lambda clause: design(
            ONE_UP,
            "overdose <= 0.25",
            head=f"{CRM} define overdose = P(tox >= 0.33); admissible where {CLOSED};",
            tail=result(clause),
        ),
        "n >= 3",
        "n >= 3 and overdose <= 0.25",
    ),
    (
        "pending-taken-as-safe",
        lambda count: modelled(
            f"level <= level at current + (if {count} at current >= 3 then 1 else 0)",
            CRM.replace("sd = 1", "sd = 1, window = 28"),
        ),
        "(n + pending)",
        "n",
    ),
    ("repeated-condition", limited, f"{ONE_UP} and {ONE_UP}", f"{ONE_UP} and dose <= 40"),
]


def findings_of(text):
    return {one.code: one for one in doserule.check(doserule.parse(text)).findings}


@pytest.mark.parametrize(("code", "rule_with", "slip", "meant"), SLIPS, ids=[one[0] for one in SLIPS])
def test_check_finds_a_slip_and_not_what_was_meant(code, rule_with, slip, meant):
    finding = findings_of(rule_with(slip))[code]
    assert not findings_of(rule_with(meant)).keys() & SLIP_CODES
    if finding.witness:
        name = finding.message.split("`")[1]
        [dose] = decision_on(doserule.parse(rule_with(slip)), finding.witness, name).doses
        assert f"can give {dose} mg" in finding.message


def test_every_kind_of_slip_is_tried():
    assert {code for code, *_ in SLIPS} == SLIP_CODES


def test_an_escalation_after_dlts_comes_with_its_shortest_trial():
    finding = findings_of(stepping("if last_dlt <= 1 then 1 else 0"))["escalates-after-dlts"]
    assert finding.message == "`next_dose` can give 20 mg straight after 10 mg, where 1 of 3 had a DLT"
    assert columns_of(finding.witness) == {"cohort": ["1"], "dose": ["10"], "n": ["3"], "dlt": ["1"]}


@pytest.mark.parametrize(
    "condition",
    [
        "last_dlt < 2 or dose <= dose at current",
        "dose <= (if last_dlt > 0 then 1.5 else 2) * dose at current",
    ],
)
def test_a_model_may_escalate_after_a_dlt_unless_the_rule_means_to_forbid_it(condition):
    head = CRM.replace("10, 20, 40, 80", "10, 20, 30, 40")
    assert "escalates-after-dlts" not in findings_of(modelled(condition, head))


def test_a_protocol_that_means_it_can_waive_the_finding_and_its_english_says_so():
    code, text = "escalates-after-dlts", stepping("if last_dlt <= 1 then 1 else 0")
    assert f'waive "{code}"' in findings_of(text)[code].advice
    waived = f'waive "{code}" because "section 8 allows it"; {text}'
    assert code not in findings_of(waived)
    assert "section 8 allows it" in doserule.parse(waived).explain()


def test_a_run_and_the_quick_check_leave_slips_to_the_full_check():
    assert not {one.code for one in doserule.parse(limited(f"{ONE_UP} and {ONE_UP}")).check()} & SLIP_CODES


def test_an_idle_cap_says_whether_another_clause_does_its_work():
    spare = findings_of(design(ONE_UP, "level <= level at current + 2", head=SHORT))["cap-never-acts"]
    assert f"`{ONE_UP}` rules out every dose that it does" in spare.message and "harmless" in spare.advice
    loose = findings_of(design(ONE_UP, "dose <= 10 * dose at current", head=SHORT))["cap-never-acts"]
    assert "never rules out a dose" in loose.message and "harmless" not in loose.advice


@pytest.mark.parametrize(
    ("cap", "is_reported"),
    [
        ("level <= max(level where n > 0) + 1", False),
        ("dose <= 2 * dose at current", False),
        ("last_dlt == 0 or dose <= dose at current", False),
        ("n at current >= 3 or dose <= dose at current", False),
        ("last_dlt < 2 or dose <= dose at current", True),
        ("n < 3 or dose <= dose at current", True),
        ("dose <= 4 * dose at current", True),
    ],
)
def test_a_spare_cap_is_no_finding_if_it_is_as_tight_as_protocols_make_it(cap, is_reported):
    text = design(CLOSED, "level <= level at current + (if last_dlt == 0 then 1 else 0)", cap, head=SHORT)
    idle = [one for one in doserule.check(doserule.parse(text)).findings if one.code == "cap-never-acts"]
    assert any(one.column > text.rindex(cap) for one in idle) == is_reported


def test_a_stop_at_the_dose_that_the_trial_stays_on_is_not_passed_by():
    stay = "level <= level at current + (if dlt at current == 0 then 1 else 0)"
    text = design(stay, head=DOSES, select='select highest dose; stop when dlt >= 2 "too toxic";')
    assert "stop-passed-by" not in findings_of(text)


def test_a_plain_crm_is_clean_once_it_says_that_it_has_no_overdose_control():
    text = design(ONE_UP, head=CRM, select="select lowest abs(estimate - 0.25); ties lowest dose;")
    found = findings_of(text)
    assert found.keys() == {"no-overdose-control", "above-toxic-dose"}
    assert all(f'waive "{code}"' in one.advice for code, one in found.items())
    assert findings_of("".join(f'waive "{code}" because "it is a CRM";' for code in found) + text) == {}


def test_a_rule_of_counts_is_advised_in_counts():
    [wrong_end] = doserule.parse(design("not any(dlt >= 2) or level < max(level where dlt >= 2)")).check()
    assert "at_or_above" in wrong_end.advice and "overdose" not in wrong_end.advice
    [only_itself] = doserule.parse(design("not (n >= 3 and dlt / n > 0.6)")).check()
    assert "together with another condition" in only_itself.message and "`or`" not in only_itself.advice


def test_a_cohort_size_with_an_if_is_sent_to_a_definition():
    with pytest.raises(doserule.DoseRuleError, match="define cohort_size"):
        doserule.parse(design(ONE_UP, head=DOSES + TRIAL.replace("3", "if n > 0 then 3 else 1")))


def test_increments_that_differ_are_no_slip_though_no_dose_lies_between_them():
    cap = "dose <= (if dose at current < 20 then 2.5 else 2) * dose at current"
    assert "arm-never-acts" not in findings_of(limited(cap))


@pytest.mark.parametrize(
    "code",
    sorted({*WALK_CODES, *SLIP_CODES, "no-tie-rule", "above-adopted-dose"} - {*ALERTS, *WAIVABLE_FINDINGS}),
)
def test_a_finding_that_cannot_be_waived_is_not_taken_for_another(code):
    with pytest.raises(doserule.DoseRuleError, match=f"`{code}` cannot be waived") as refused:
        doserule.parse(f'waive "{code}" because "section 8"; {limited(ONE_UP)}')
    assert "did you mean" not in str(refused.value)


@pytest.mark.parametrize(
    ("beside", "is_reported"),
    [
        ("overdose <= 0.35", False),
        ("upper <= 0.5", False),
        ("overdose <= 0.95", True),
        ("overdose <= 0.35 or n >= 6", True),
        ("true", True),
    ],
)
def test_a_limit_on_a_lower_quantile_is_no_slip_beside_overdose_control(beside, is_reported):
    head = f"""{CRM} define overdose = P(tox >= 0.33);
        define lower = quantile(tox, 0.05); define upper = quantile(tox, 0.9);"""
    finding = findings_of(design(ONE_UP, "lower <= 0.25", beside, head=head)).get("limit-understates-risk")
    assert (finding is not None) == is_reported
    if finding:
        assert "CRM's safety rule" in finding.advice and "waive" in finding.advice
