"""An outcome of the evaluator, as records hold it."""

from collections.abc import Sequence
from itertools import compress

from doserule.engine.selection import NO_LABEL, Outcomes
from doserule.language import tree
from doserule.records.decision import Outcome


def outcome_record(
    decision: tree.Decision, labels: Sequence[str], outcomes: Outcomes, table: int = 0
) -> Outcome:
    label = outcomes.label[table]
    return Outcome(
        outcome="undecided" if outcomes.undecided[table] else "dose" if label == NO_LABEL else "none",
        doses=list(compress(labels, outcomes.selected[:, table].tolist())),
        label=None if label == NO_LABEL else decision.labels[label],
    )
