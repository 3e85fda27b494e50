"""`doserule compare`: does an amendment change anything?"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

from pydantic import Field, SerializerFunctionWrapHandler, computed_field, model_serializer

from doserule.authoring.changes import (
    Change,
    Statement,
    changes,
    differing_statements,
    paired_decisions,
    same_but_for_model,
)
from doserule.authoring.joint_walk import Sought, can_walk_both, walk_both
from doserule.authoring.keywords import EVIDENCE, READING, refuse_unknown
from doserule.authoring.same_outcome import bare, same_outcome
from doserule.authoring.search import search_summaries
from doserule.authoring.shared_evidence import course_for_both, keywords_for
from doserule.authoring.shared_summary import clashes
from doserule.authoring.walking import Walked
from doserule.authoring.witness import Witness, decision_in
from doserule.core.errors import DoseRuleError, each_or_refuse, refusal
from doserule.core.files import PathLike
from doserule.records.base import Record, Result
from doserule.records.decision import Decision, Outcome
from doserule.records.tidy import Columns, tidy
from doserule.records.trace import Trace
from doserule.rule import Rule, as_rule
from doserule.rule.run_keywords import added_amounts
from doserule.trial.doses import dose_key

Stage = Literal["admissible", "eligible", "select", "require"]
_CONFIRMATIONS = 5
_OF_A_MEETING = ("previous", "cutoff")


class Compared(Record):
    name: str
    digest: str


class Parting(Record):
    """The first stage after which the rules hold different doses."""

    stage: Stage
    doses: tuple[list[str], list[str]]


class DecisionPair(Record):
    names: tuple[str, str]
    outcomes: tuple[Outcome, Outcome]
    differs: bool
    parting: Parting | None


class Comparison(Result):
    rules: list[Compared]
    statements: list[Statement]
    changes: list[Change]
    """Differences in their own right, whatever the outcomes."""
    walks: list[Walked]
    """The first rule's trial, and the second's if that is another."""
    tried: int | None
    """How many further tables the search tried. None if evidence was given. The JSON has it as `tables`."""
    witness: Witness | None
    off_plan: bool
    """The witness departs from the planned trial, in whose states no disagreement was found."""
    decisions: list[DecisionPair]
    """On the evidence, or on the witness."""
    traces: list[Trace] = Field(exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def differs(self) -> bool:
        """False means only that no difference was found."""
        return bool(self.changes) or any(pair.differs for pair in self.decisions)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def proved(self) -> bool:
        """The outcomes are the same in every state that the planned trial can reach.

        `differs` may be true as well: for a trial that is off the plan, or for one of the `changes`.
        """
        is_in_doubt = any(change.kind == "evidence" for change in self.changes)
        disagree = self.witness is not None and not self.off_plan
        return bool(self.walks) and all(one.can_prove for one in self.walks) and not (is_in_doubt or disagree)

    @model_serializer(mode="wrap")
    def _as_json_names_it(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {"tables" if key == "tried" else key: value for key, value in serialize(self).items()}

    def tables(self) -> dict[str, Columns]:
        outcomes = [
            {"rule": rule.name, "decision": name, "differs": pair.differs, **outcome.model_dump()}
            for pair in self.decisions
            for rule, name, outcome in zip(self.rules, pair.names, pair.outcomes, strict=True)
        ]
        return {
            "decisions": tidy(("rule", "decision", "outcome", "doses", "label", "differs"), outcomes),
            "changes": tidy(Change.model_fields, [one.model_dump() for one in self.changes]),
            "statements": tidy(Statement.model_fields, [one.model_dump() for one in self.statements]),
            "witness": dict(self.witness.columns) if self.witness else {},
        }


def compare(
    first: Rule | PathLike, second: Rule | PathLike, *, walk_from: Any = None, **evidence: Any
) -> Comparison:
    """Both rules on the evidence, given as for `Rule.run`. With none, look for evidence that parts them.

    `walk_from` is trial data: the patients so far and the borrowed ones, from whom the walk starts.
    """
    refuse_unknown("compare", evidence, ("walk_from", *EVIDENCE, *READING, *_OF_A_MEETING, "progress"))
    rules = each_or_refuse(as_rule, (first, second))
    programs = [rule.program for rule in rules]
    changed = list(changes(*programs))
    has_evidence = any(evidence.get(role) is not None for role in EVIDENCE)
    if has_evidence and walk_from is not None:
        raise refusal("with evidence there is no walk to start", advice="leave out one of the two")
    if has_evidence:
        traces = [rule.run(**keywords_for(rule, other, evidence)) for rule, other in (rules, rules[::-1])]
        sought = Sought(traces=traces)
        changed = [change for change in changed if not _was_tried(change, sought.traces)]
    else:
        sought, obstacles = _search(rules, changed, walk_from, evidence)
        if sought.doubt:
            obstacles.append(f"the rules seem to disagree somewhere, but {sought.doubt}")
        changed += [Change(kind="evidence", message=message) for message in obstacles]
    return Comparison(
        rules=[Compared(name=rule.program.source.name, digest=rule.digest) for rule in rules],
        statements=list(differing_statements(*programs)),
        changes=changed,
        walks=list(sought.walks),
        tried=None if has_evidence else sought.tried,
        witness=sought.witness,
        off_plan=sought.off_plan,
        decisions=_pairs(rules, sought.traces),
        traces=list(sought.traces),
    )


def _was_tried(change: Change, traces: Sequence[Trace]) -> bool:
    """Whether the outcomes show a change's effect. A summary gives both rules the same numbers regardless."""
    origins = [{column.name: column.origin for column in trace.columns} for trace in traces]
    match change.kind:
        case "definition":
            return all(own.get(change.name or "") != "summary" for own in origins)
        case "model":
            return all("model" in own.values() and "draws" not in own.values() for own in origins)
        case "doses":
            return traces[0].doses[:2] == traces[1].doses[:2]
    return False


def _search(
    rules: Sequence[Rule], changed: Sequence[Change], walk_from: Any, reading: Mapping[str, Any]
) -> tuple[Sought, list[str]]:
    """What was found, and what stood in the way."""
    programs, kinds = [rule.program for rule in rules], {change.kind for change in changed}
    for name in _OF_A_MEETING:
        if reading.get(name) is not None:
            raise refusal(f"`{name}` goes with evidence, and there is none", advice="leave it out")
    if added_amounts(reading.get("add_doses")):
        raise refusal("a dose is added only to evidence", advice="write it into both rules' `doses`")
    is_walkable = can_walk_both(rules)
    if walk_from is not None and not (is_walkable and "doses" not in kinds):
        raise refusal("to walk from trial data, both rules must have the same `doses` and need nothing else")
    course = course_for_both(rules, walk_from, reading)
    if not paired_decisions(*programs):
        return Sought(), []
    obstacles = list(dict.fromkeys(clashes(rules)))
    two_grids = "doses" in kinds and all(program.doses for program in programs)
    summaries_serve = not (obstacles or two_grids or ("model" in kinds and same_but_for_model(*programs)))
    if not is_walkable:
        return _among_summaries(rules) if summaries_serve else Sought(), obstacles

    same_trial = not kinds & {"trial", "doses", "decision"}
    sought = walk_both(rules, course, partial(_confirmed, rules), same_trial=same_trial)
    is_settled = sought.witness or sought.doubt or all(walk.can_prove for walk in sought.walks)
    # With no proof to give, it is worth asking what a summary would do in place of the model.
    if summaries_serve and not is_settled and any(rule.reads().posterior for rule in rules):
        found = _among_summaries(rules)
        sought = found._replace(tried=sought.tried + found.tried, walks=sought.walks)
    return sought, []


def _among_summaries(rules: Sequence[Rule]) -> Sought:
    tried, doubts = 0, []
    for count, witness in search_summaries(rules):
        tried += count
        if witness is None:
            continue
        try:
            if traces := _confirmed(rules, witness):
                return Sought(tried, witness, traces)
            doubts.append("they agree when `run` reads that table")
        except DoseRuleError as error:
            doubts.append(f"`run` refuses that table: {error.problems[0].message}")
        if len(doubts) == _CONFIRMATIONS:
            break
    return Sought(tried, doubt=doubts[0] if doubts else None)


def _confirmed(rules: Sequence[Rule], witness: Witness) -> list[Trace] | None:
    traces = [witness.run(rule) for rule in rules]
    return traces if any(pair.differs for pair in _pairs(rules, traces)) else None


def _pairs(rules: Sequence[Rule], traces: Sequence[Trace]) -> list[DecisionPair]:
    if not traces:
        return []
    return [
        _pair(decision_in(traces[0], one.name), decision_in(traces[1], other.name))
        for one, other in paired_decisions(rules[0].program, rules[1].program)
    ]


def _pair(first: Decision, second: Decision) -> DecisionPair:
    differs = not same_outcome(first, second)
    by_clauses = first.settled_by == second.settled_by == "clauses"
    return DecisionPair(
        names=(first.name, second.name),
        outcomes=(bare(first), bare(second)),
        differs=differs,
        parting=_parting(first, second) if differs and by_clauses else None,
    )


def _parting(first: Decision, second: Decision) -> Parting | None:
    for (stage, ours), theirs in zip(_stages(first).items(), _stages(second).values(), strict=True):
        if set(map(dose_key, ours)) != set(map(dose_key, theirs)):
            return Parting(stage=stage, doses=(ours, theirs))
    return None


def _stages(decision: Decision) -> dict[Stage, list[str]]:
    last = decision.branches[-1]
    selected = last.steps[-1].kept if last.steps else []
    return {
        "admissible": decision.admissible,
        "eligible": last.eligible,
        "select": selected,
        "require": decision.doses,
    }
