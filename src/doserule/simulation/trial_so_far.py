"""What a simulation is given besides its scenarios: a rule, changes to its trial, and the patients so far."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from doserule.core.errors import Finding, Place, refusal
from doserule.core.limits import PATIENTS
from doserule.evidence import gather
from doserule.language import tree
from doserule.language.added_doses import with_doses
from doserule.records.characteristics import SourceFile
from doserule.rule import Rule
from doserule.rule.binding import needs_of
from doserule.simulation import budget
from doserule.simulation.eligibility import trial_of
from doserule.trial.course import Course


class TrialSoFar(NamedTuple):
    course: Course = Course()
    file: SourceFile | None = None
    findings: Sequence[Finding] = ()
    window: float | None = None
    """The DLT window, if the data has each patient's follow-up."""


def program_of(rule: Rule, add_doses: Sequence[float] = ()) -> tree.Program:
    return with_doses(rule.program, add_doses) if add_doses else rule.program


def with_sizes(program: tree.Program, sizes: Sequence[int]) -> tree.Program:
    """The rule's trial in cohorts of other sizes, if any are given."""
    trial = trial_of(program)
    given = {budget.whole_number("size", size, 1, PATIENTS) for size in np.array(sizes, object).ravel()}
    literals = tuple(tree.Literal(trial.span, float(size)) for size in sorted(given))
    return program._replace(trial=trial._replace(sizes=literals or trial.sizes))


def read_trial(
    program: tree.Program, data: Any, reading: Mapping[str, Any], beside: Sequence[tree.Program] = ()
) -> TrialSoFar:
    """`reading` has the keywords of `Rule.run` that say how to read `data`.

    The file may also hold what only the rules `beside` this one read: outcomes, follow-up or other groups.
    """
    if data is None:
        for name, value in reading.items():
            if value:
                option = "--column" if name == "columns" else f"--{name}"
                raise refusal(f"{option} says how to read data, but there is none", advice="add --data")
        return TrialSoFar()
    needs = needs_of(program)
    for other in map(needs_of, beside):
        needs = needs._replace(
            columns={**other.columns, **needs.columns},
            outcomes=needs.outcomes | other.outcomes,
            groups=needs.groups or other.groups,
            window=max(filter(None, (needs.window, other.window)), default=None),
        )
    evidence = gather(needs, data=data, **reading)
    assert evidence.course is not None
    course = evidence.course if program.groups else evidence.course._replace(borrowed=())
    [given] = evidence.inputs
    return TrialSoFar(
        course, SourceFile(name=given.name, sha256=given.sha256), evidence.findings, needs.window
    )


def nothing_borrowed(program: tree.Program, has_data: bool) -> list[Finding]:
    if program.groups is None or has_data:
        return []
    message = "the rule borrows from other groups, but no data is given, so these figures borrow nothing"
    advice = "give those groups' patients with --data"
    return [Finding("group-without-patients", message, Place(program.source.name), advice)]
