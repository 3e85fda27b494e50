"""`doserule check`: the faults of a rule, from its text and from every trial that it can meet."""

from typing import Any

from doserule.authoring.keywords import READING, reading_of, refuse_unknown
from doserule.authoring.misreadings import misreadings
from doserule.authoring.walk_findings import walk_findings
from doserule.authoring.walking import Walked, extent_of
from doserule.authoring.witness import Shown, Witnessed
from doserule.core.alert_codes import ALERTS, WAIVABLE_FINDINGS
from doserule.core.errors import Place, each_or_refuse, refusal
from doserule.core.files import PathLike
from doserule.records.base import Record, Result
from doserule.records.tidy import Columns, tidy
from doserule.rule import Rule, as_rule
from doserule.rule.table_findings import model_findings
from doserule.simulation.eligibility import likely_outcomes
from doserule.simulation.trial_so_far import read_trial
from doserule.simulation.walk import Walk, walkable_decisions
from doserule.trial.columns import FROM_HISTORY, NEEDS_ORDER


class CheckFinding(Witnessed):
    code: str
    message: str
    advice: str
    file: str
    digest: str
    line: int | None
    column: int | None
    excerpt: str
    """The rule's line, of which the finding is about `width` characters."""
    width: int


class CheckedRule(Record):
    file: str
    digest: str
    columns: list[str]
    posterior: list[str]
    sources: dict[str, list[str]]
    """The same names, under the options of `run` that can give them."""
    walk: Walked | None
    not_walked: str | None
    """Why there was no walk."""


class Checks(Result):
    rules: list[CheckedRule]
    findings: list[CheckFinding]

    def tables(self) -> dict[str, Columns]:
        names = ("file", "line", "column", "code", "message", "advice", "witness")
        walks = [{"file": one.file, **one.walk.model_dump()} for one in self.rules if one.walk]
        return {
            "findings": tidy(names, [finding.model_dump() for finding in self.findings]),
            "walks": tidy(("file", *Walked.model_fields), walks),
        }


def check(*rules: Rule | PathLike, data: Any = None, **reading: Any) -> Checks:
    """Look for faults in rules, given as rules, paths or names.

    With `data`, the walk starts from those patients, borrowed ones included. `reading` has the keywords of
    `Rule.run` that say how to read them.
    """
    refuse_unknown("check", reading, ("data", *READING, "progress"))
    if not rules:
        raise refusal("there is no rule to check")
    loaded = each_or_refuse(as_rule, rules)
    distinct = {(rule.program.source.name, rule.digest): rule for rule in loaded}
    checked = [_checked(rule, data, reading) for rule in distinct.values()]
    return Checks(rules=[one for one, _ in checked], findings=[f for _, found in checked for f in found])


def _checked(rule: Rule, data: Any, reading: dict[str, Any]) -> tuple[CheckedRule, list[CheckFinding]]:
    rule = rule.with_doses(reading.get("add_doses", ()))
    program, obstacle = rule.program, _why_not_walked(rule)
    if obstacle and data is not None:
        raise refusal(f"trial data is of no use to `check` here: {obstacle}", Place(program.source.name))
    course = read_trial(program, data, reading_of(reading)).course

    found = [Shown(finding) for finding in (*rule.check(), *misreadings(program))]
    if program.doses:
        found += map(Shown, model_findings(program, program.doses))
    walked = None
    if not obstacle:
        walk = Walk(rule, course=course)
        found += walk_findings(rule, walk, has_begun=course.enrolled > 0)
        walked = extent_of(walk, rule)
    columns, posterior = rule.reads()
    described = CheckedRule(
        file=program.source.name,
        digest=rule.digest,
        columns=columns,
        posterior=posterior,
        sources=_sources(rule),
        walk=walked,
        not_walked=obstacle,
    )
    return described, [_record(shown, rule) for shown in found if shown.finding.code not in program.waivers]


def _why_not_walked(rule: Rule) -> str | None:
    if rule.program.doses is None:
        return "the rule does not state its `doses`"
    if not walkable_decisions(rule.program):
        return "the rule needs more than trial data"
    return None


def _sources(rule: Rule) -> dict[str, list[str]]:
    (columns, posterior), models = rule.reads(), rule.program.models.values()
    counted = FROM_HISTORY | likely_outcomes(rule.program)
    can_fit = any(model.settings.can_fit for model in models)
    sources = {
        "--summary": [name for name in columns if name not in counted],
        "--data or --summary": [name for name in columns if name in counted - NEEDS_ORDER],
        "--data with a `cohort` column": [name for name in columns if name in NEEDS_ORDER],
        "--data, --draws or --summary" if can_fit else "--draws or --summary": posterior,
    }
    return {source: names for source, names in sources.items() if names}


def _record(shown: Shown, rule: Rule) -> CheckFinding:
    (code, message, place, advice), witness = shown
    if code in ALERTS or code in WAIVABLE_FINDINGS:
        advice += f'\nif the protocol means it, write `waive "{code}" because "…";`'
    file = rule.program.source.name
    _, line, column, excerpt, width = place or Place(file)
    return CheckFinding(
        code=code,
        message=message,
        advice=advice,
        file=file,
        digest=rule.digest,
        line=line,
        column=column,
        excerpt=excerpt,
        width=width,
        trial=witness,
    )
