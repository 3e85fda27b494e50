"""`doserule compare`: does an amendment change anything?"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Literal

from pydantic import Field, computed_field

from doserule.authoring.changes import (
    Change,
    Statement,
    changes,
    differing_statements,
    paired_decisions,
    same_but_for_model,
)
from doserule.authoring.inline import Inline, run_inline
from doserule.authoring.same_outcome import bare, same_outcome
from doserule.authoring.search import Batch, search_summaries
from doserule.authoring.shared_summary import clashes
from doserule.authoring.trials import search_trials
from doserule.authoring.witness import Witness
from doserule.core.errors import DoseRuleError, Place, each_or_refuse
from doserule.core.files import PathLike
from doserule.records.base import Record
from doserule.records.decision import Decision, Outcome
from doserule.records.trace import Trace
from doserule.rule import Rule, load
from doserule.trial.doses import dose_key

Stage = Literal["admissible", "eligible", "select", "require"]
_CONFIRMATIONS = 5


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


class Comparison(Record):
    rules: list[Compared]
    statements: list[Statement]
    changes: list[Change]
    """Differences in their own right, whatever the outcomes."""
    tables: int | None
    """How many the search tried. None if evidence was given."""
    witness: Witness | None
    decisions: list[DecisionPair]
    """On the evidence, or on the witness."""
    traces: list[Trace] = Field(exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def differs(self) -> bool:
        """False means that no difference was found, not that there is none."""
        return bool(self.changes) or any(pair.differs for pair in self.decisions)


def compare(first: Rule | PathLike, second: Rule | PathLike, **evidence: Any) -> Comparison:
    """Both rules on the evidence, given as for `Rule.run`. With none, search for evidence that parts them."""
    rules = each_or_refuse(lambda rule: rule if isinstance(rule, Rule) else load(rule), (first, second))
    programs = [rule.program for rule in rules]
    changed, tables, witness = list(changes(*programs)), None, None
    if evidence:
        traces = [rule.run(**evidence) for rule in rules]
        changed = [change for change in changed if not _was_tried(change, traces)]
    else:
        tables, witness, traces, obstacles = _search(rules, changed)
        changed += [Change(kind="evidence", message=message) for message in obstacles]
    return Comparison(
        rules=[Compared(name=rule.program.source.name, digest=rule.digest) for rule in rules],
        statements=list(differing_statements(*programs)),
        changes=changed,
        tables=tables,
        witness=witness,
        decisions=list(_pairs(rules, traces)),
        traces=traces,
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
    rules: Sequence[Rule], changed: Sequence[Change]
) -> tuple[int, Witness | None, list[Trace], list[str]]:
    """The number of tables tried, a witness with its traces, and what stood in the way."""
    programs, kinds = [rule.program for rule in rules], {change.kind for change in changed}
    obstacles = list(dict.fromkeys(clashes(rules)))
    searches: list[Iterator[Batch]] = []
    if paired_decisions(*programs):
        two_grids = "doses" in kinds and all(program.doses for program in programs)
        if not (obstacles or two_grids or ("model" in kinds and same_but_for_model(*programs))):
            searches.append(search_summaries(rules))
        if obstacles or kinds & {"doses", "model", "definition"}:
            searches.append(search_trials(programs))
    tables, unconfirmed = 0, []
    for count, witness in chain(*searches):
        tables += count
        if witness is None:
            continue
        try:
            inline = {str(witness.role): Inline(witness.csv(), Place("witness"))}
            traces = [run_inline(rule, inline) for rule in rules]
            if any(pair.differs for pair in _pairs(rules, traces)):
                return tables, witness, traces, obstacles
            unconfirmed.append("on reading it, they agree")
        except DoseRuleError as error:
            unconfirmed.append(error.problems[0].message)
        if len(unconfirmed) == _CONFIRMATIONS:
            break
    lost = [f"the rules disagree on a table that `run` does not confirm: {why}" for why in unconfirmed[:1]]
    return tables, None, [], obstacles + lost


def _pairs(rules: Sequence[Rule], traces: Sequence[Trace]) -> Iterator[DecisionPair]:
    records = [{decision.name: decision for decision in trace.decisions} for trace in traces]
    for one, other in paired_decisions(rules[0].program, rules[1].program) if traces else ():
        first, second = records[0][one.name], records[1][other.name]
        differs = not same_outcome(first, second)
        yield DecisionPair(
            names=(one.name, other.name),
            outcomes=(bare(first), bare(second)),
            differs=differs,
            parting=_parting(first, second) if differs else None,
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
