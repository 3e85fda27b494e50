"""The columns that a trial's history gives a rule, and what is always true of them."""

from doserule.core.values import Type

COUNT_COLUMNS = {"n": Type.NUMBER, "dlt": Type.NUMBER}
COHORT_COLUMNS = {
    "current": Type.TRUTH,
    "cohorts": Type.NUMBER,
    "last_n": Type.NUMBER,
    "last_dlt": Type.NUMBER,
}
"""These need the order of cohorts."""
CONTEXTUAL_COLUMNS = {"pending": Type.NUMBER, "streak": Type.NUMBER}
"""Trial data gives these too, but a rule or a summary may use their names for something else."""

NEEDS_ORDER = frozenset({*COHORT_COLUMNS, "streak"})
FROM_HISTORY = frozenset({*COUNT_COLUMNS, *COHORT_COLUMNS, *CONTEXTUAL_COLUMNS})
"""Any other column of a history is an outcome, such as `response`, counted over the patients in `n`."""
SAME_AT_EVERY_DOSE = frozenset({"last_n", "last_dlt"})
AT_MOST = {"dlt": "n", "last_dlt": "last_n"}
"""Each count, with the count that it never exceeds."""
