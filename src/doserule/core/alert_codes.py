"""The alerts: ways in which a rule's answer goes against the evidence. A rule may `waive` each."""

ALERTS = {
    "above-toxic-dose": "the dose is, or lies above, one at which too many patients had a DLT",
    "above-excluded-dose": "the dose lies above one that was ruled out for toxicity",
    "no-overdose-control": "the dose's overdose probability is above 0.25, and the decision has no limit",
    "short-cohort": "the dose is an escalation after fewer evaluable patients than the trial plans",
    "summary-differs-from-model": "under the model, the summary does not follow from its own patients",
    "rounded-at-cutoff": "the dose depends on how a supplied probability was rounded",
    "reference-far-from-doses": "the model's reference dose lies far from the doses",
}

WAIVABLE_FINDINGS = {
    "escalates-after-dlts": "the rule escalates from a dose at which a third or more had a DLT",
    "looser-after-toxicity": "more toxicity at a dose can allow a larger step",
    "skips-a-dose": "the rule passes over an untried dose",
    "count-jumped-past": "a count can go past the one value that the rule looks for",
    "result-on-few-patients": "the result may be a dose with few patients, or none",
    "result-after-toxic-stop": "the result may be the dose whose DLTs ended the trial",
    "never-stops": "a condition for stopping ends no planned trial",
    "toxic-stop-waits": "a stop for DLTs waits for patients at the selected dose",
    "count-never-matters": "a comparison of a count has the same answer in every planned trial",
    "arm-never-acts": "a case of a limit on the step makes no difference",
    "limit-bypassed": "an alternative always gets round a limit on toxicity",
    "reads-untried-dose": "a condition reads the counts of doses that nobody has had",
    "whole-trial-count": "a step depends on the patients of the whole trial, not of the current dose",
    "wrong-denominator": "a rate or an increment has an unusual denominator",
    "ranking-misses-target": "a ranking does not favour the dose nearest to its target",
    "limit-understates-risk": "a limit on toxicity applies to a figure that understates it",
    "looser-on-fewer-patients": "a limit on toxicity is looser at a dose with fewer patients",
    "pending-taken-as-safe": "patients whose outcome is pending can bring about an escalation",
    "ignores-dlts": "the rule gives a dose again after six patients, who all had a DLT there",
    "stop-passed-by": "events that would stop the trial at the selected dose do not do so at another",
    "counts-doses": "a count is of the doses with an event, not of the patients",
}
"""Only `check` looks for these, and a sound design may have one."""

NOT_WAIVABLE = frozenset(
    {
        *("cap-never-acts", "never-escalates", "never-starts", "can-be-undecided", "not-a-dose"),
        *("repeated-condition", "no-tie-rule", "never-true", "unused-define", "intervals-overlap"),
        *("unreachable-dose", "aggregate-over-all-doses", "decision-used-as-stop"),
        *("above-adopted-dose", "draws-differ-from-model", "untried-dose"),
    }
)
"""The other findings of `check`, and those of a run that would be taken for a mistyped waiver."""

_NO_BEARING_ON_SAFETY = frozenset({"unused-define", "no-tie-rule", "unreachable-dose", "never-escalates"})


def bears_on_safety(code: str) -> bool:
    """Whether a finding is shown beside the outcome. A code that is new here is taken to matter."""
    return code not in _NO_BEARING_ON_SAFETY
