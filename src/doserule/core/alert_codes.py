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

_NO_BEARING_ON_SAFETY = frozenset({"unused-define", "no-tie-rule", "unreachable-dose", "never-escalates"})


def bears_on_safety(code: str) -> bool:
    """Whether a finding is shown beside the outcome. A code that is new here is taken to matter."""
    return code not in _NO_BEARING_ON_SAFETY
