"""When two outcomes are the same."""

from collections.abc import Mapping, Sequence

import numpy as np

from doserule.authoring.changes import paired_decisions
from doserule.core.values import Flags
from doserule.engine.selection import Outcomes
from doserule.language.tree import Decision, Program
from doserule.records.decision import Outcome
from doserule.rule.conduct import TRIAL_IS_FULL
from doserule.trial.doses import Doses, dose_key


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


def disagreements(
    programs: Sequence[Program], doses: Sequence[Doses], outcomes: Sequence[Mapping[str, Outcomes]]
) -> Flags:
    """The tables of a batch in which some decision of two rules ends differently. See `walking.as_run`."""
    keys = [list(map(dose_key, own.labels)) for own in doses]
    rows = {key: row for row, key in enumerate(dict.fromkeys(keys[0] + keys[1]))}
    labels: dict[str, int] = {}

    def aligned(side: int, decision: Decision) -> Outcomes:
        selected, undecided, label = outcomes[side][decision.name]
        on_both_grids = np.zeros((len(rows), len(undecided)), bool)
        on_both_grids[[rows[key] for key in keys[side]]] = selected
        codes = [
            labels.setdefault(label_key(text), len(labels)) for text in (*decision.labels, TRIAL_IS_FULL)
        ]
        return Outcomes(on_both_grids, undecided, np.array([*codes, -1], np.int16)[label])

    pairs = paired_decisions(*programs)
    return np.asarray(
        np.any([aligned(0, one).differs_from(aligned(1, other)) for one, other in pairs], axis=0)
    )
