"""How one decision came out, step by step. Every list of values has one entry per dose, in dose order."""

from typing import Literal

from doserule.core.numbers import Operator
from doserule.records.base import Record

Value = float | bool | str | None
"""None is unknown."""
Stability = Literal["stable", "unstable", "unknown"]


class Outcome(Record):
    outcome: Literal["dose", "none", "undecided"]
    doses: list[str]
    label: str | None


class Operand(Record):
    text: str
    values: list[Value]
    literal: bool = False
    """A number or a text written out, so that `text` already says its value."""
    column: str | None = None
    """The table's column that it names, through any other names for it."""


class Condition(Record):
    """Something that is true or false at each dose."""

    text: str
    line: int
    column: int
    kind: Literal["comparison", "and", "or", "not", "definition", "other"]
    left: Operand | None
    operator: Operator | None
    right: Operand | None
    parts: list[int]
    """The conditions inside this one, as positions in the trace's `conditions`."""
    verdicts: list[bool | None]


class Clause(Record):
    text: str
    line: int
    condition: int
    """A position in the trace's `conditions`."""


class Requirement(Clause):
    label: str | None
    verdict: bool | None
    stops: bool = False
    """Written as `stop when`, so its condition is the negation of what was written."""


class Step(Record):
    """One selector of `select` or `ties`, with the values that it ranked by."""

    text: str
    line: int
    arguments: list[Operand]
    candidates: list[str]
    kept: list[str]
    ranking: Literal["highest", "lowest"] | None = None


class Branch(Record):
    """The first branch or a fallback. Steps and requirements that were not reached are left out."""

    clauses: list[Clause]
    eligible: list[str]
    steps: list[Step]
    requirements: list[Requirement]


class Loss(Record):
    """The clause on which a dose was ruled out."""

    dose: str
    stage: Literal["admissible", "eligible", "select", "ties", "require"]
    position: int
    """Which of the decision's admissible clauses, or of its last branch's clauses, steps or requirements."""
    text: str
    line: int


class Alternative(Outcome):
    share: float


class StabilityCheck(Record):
    """The rule, run again on tables drawn from the errors of its estimates."""

    tables: int
    """0 where nothing that the decision uses has a known error."""
    alternatives: list[Alternative]
    """The other outcomes that occurred, the most frequent first."""
    responsible: str | None
    """The comparison or ranking that the errors tip."""
    responsible_doses: list[str]
    times_more_draws: float | None
    """About how many times as many draws would settle an unstable decision. None if no number would."""
    draws_needed: float | None
    """The same as a number of draws, where their present number is known."""
    ess_needed: float | None
    """Where draws were taken as independent: how many must be effective for it to stay stable."""
    errors_unknown: list[str]
    """Columns whose error cannot be known."""
    distrusted: list[str]
    """Columns whose chains disagree, or whose draws do not match the model."""


class Edge(Record):
    """One end of the range of a threshold over which an outcome holds."""

    value: float
    included: bool
    beyond: Outcome


class TippingPoint(Record):
    text: str
    line: int
    column: int
    value: float
    low: Edge | None
    """None where no lower value changes the outcome."""
    high: Edge | None


class Way(Outcome):
    """One way in which the pending patients can turn out, and the outcome that follows."""

    counts: dict[str, dict[str, int]]
    """For `dlt` and any other open outcome: how many of the pending patients at each dose have it."""
    stopped: bool


class Decision(Outcome):
    name: str
    stability: Stability
    cause: str | None
    """Why the decision is undecided."""
    admissible_clauses: list[Clause]
    admissible: list[str]
    branches: list[Branch]
    """Those that were reached."""
    branch_taken: int | None
    losses: list[Loss]
    stability_check: StabilityCheck
    tipping_points: list[TippingPoint]
    alerts: list[str] = []
    alert_reasons: dict[str, str] = {}
    """For each alert, a clause that can follow "The rule gives 60 mg, but"."""
    interim: bool = False
    """This is the trial's result, and the trial goes on."""
    stopped: bool = False
    """A `stop when` held."""
    stopped_at: list[str] = []
    """The doses at which it held."""
    settled_by: Literal["clauses", "start", "full", "pending"] = "clauses"
    """Otherwise the `trial` statement or the pending patients settled the outcome, and the steps above
    only show what the clauses make of the outcomes known so far."""
    ways: list[Way] = []
    """Where the rule was run for every way in which the pending patients can turn out."""
    cohort_sizes: list[int] = []
    """For `next_dose`: the sizes that the trial allows the next cohort."""

    @property
    def provisional(self) -> bool:
        return self.stability == "unstable" or bool(self.alerts)
