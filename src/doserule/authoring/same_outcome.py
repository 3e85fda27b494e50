"""When two outcomes are the same."""

from doserule.records.decision import Outcome
from doserule.trial.doses import dose_key


def label_key(label: str | None) -> str:
    """Labels are texts of the language: letter case and outer spaces do not count."""
    return (label or "").strip().lower()


def bare(outcome: Outcome) -> Outcome:
    return Outcome(outcome=outcome.outcome, doses=outcome.doses, label=outcome.label)


def same_outcome(first: Outcome, second: Outcome) -> bool:
    first_key, second_key = (
        (one.outcome, sorted(map(dose_key, one.doses)), label_key(one.label)) for one in (first, second)
    )
    return first_key == second_key
