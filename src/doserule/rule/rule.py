"""A compiled rule, and the ways to get one."""

import datetime
import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from doserule.core.errors import Finding, Place, did_you_mean, refusal
from doserule.core.files import PathLike
from doserule.evidence import Evidence, gather
from doserule.language import tree
from doserule.language.checks import check
from doserule.language.compiler import compile_rule, read_rule
from doserule.language.english import explain
from doserule.language.meaning import meaning_digest
from doserule.language.reads import Reads, reads
from doserule.records.trace import InputFile, RuleFile, Trace
from doserule.rule.binding import needs_of, tabulate
from doserule.rule.catalogue import catalogue
from doserule.rule.effort import EFFORTS, wants_more_draws
from doserule.rule.provenance import Provenance
from doserule.rule.run_keywords import added_amounts, cutoff_of, options_of
from doserule.rule.tracing import trace_of
from doserule.trial.doses import Doses

if TYPE_CHECKING:
    from doserule.records.opening import RecordSource
    from doserule.rule.batch import BatchOutcome


class Rule:
    """A rule file, compiled. Get one from `load` or `parse`."""

    def __init__(self, program: tree.Program, file_sha256: str | None = None) -> None:
        if not isinstance(program, tree.Program):
            raise refusal("a Rule is not made directly", advice="use `load` for a file, or `parse` for text")
        self.program, self.file_sha256 = program, file_sha256
        self.name = os.path.basename(program.source.name)
        self.digest = meaning_digest(program)
        """A SHA-256 digest of the rule's meaning: layout, comments and letter case do not change it."""
        self.needs = needs_of(program)
        self._reading = explain(program)
        self._findings: dict[Doses | None, list[Finding]] = {None: check(program)} if program.doses else {}

    @property
    def text(self) -> str:
        return self.program.source.text

    @cached_property
    def record(self) -> RuleFile:
        """The rule as traces and reports hold it."""
        return RuleFile(
            name=self.name,
            text=self.text,
            meaning=self.digest,
            protocol=self.program.protocol,
            reading=self._reading,
        )

    def explain(self) -> str:
        """The rule as English paragraphs for a protocol."""
        return "\n\n".join(self._reading)

    def reads(self) -> Reads:
        """What the rule's decisions need from their evidence."""
        return reads(self.program)

    def check(self, doses: Doses | None = None) -> list[Finding]:
        """Faults that show without evidence. `doses` stands in for a missing `doses` statement."""
        doses = None if self.program.doses else doses
        if doses not in self._findings:
            self._findings = {doses: check(self.program, doses)}
        return list(self._findings[doses])

    def with_doses(self, add_doses: Any) -> "Rule":
        """The same rule, with these amounts among its doses. Its `doses` must say `or between`."""
        amounts = added_amounts(add_doses)
        if not amounts:
            return self
        from doserule.language.added_doses import with_doses

        rule = Rule(with_doses(self.program, amounts), self.file_sha256)
        rule._reading = self._reading
        return rule

    def run(
        self,
        *,
        summary: Any = None,
        draws: Any = None,
        data: Any = None,
        columns: Mapping[str, str] | None = None,
        ignore: Iterable[str] = (),
        where: Mapping[str, Any] | None = None,
        sheet: str | None = None,
        add_doses: Iterable[float | str] = (),
        previous: "RecordSource | None" = None,
        cutoff: datetime.date | str | None = None,
        progress: bool = False,
    ) -> Trace:
        """Decide from evidence: paths, mappings of columns, frames, or for draws an array.

        `columns` maps names in the rule to other headers. `ignore`, `where` and `sheet` say which columns,
        rows and sheet of the data count. `previous` is the last meeting's trace or adopted decision, and
        `cutoff` the date of the data. `progress` shows long reads and fits on standard error.
        """
        if summary is None and draws is None and data is None:
            raise refusal("there is no evidence to decide from", advice="give --summary, --draws or --data")
        if draws is not None and not self.needs.variables:
            advice = "say what to count, as in `define overdose = P(tox >= 0.33);`"
            raise refusal("this rule defines nothing over draws", Place(self.program.source.name), advice)
        options, day = options_of(ignore, where, sheet, add_doses), cutoff_of(cutoff)
        if previous is not None:
            from doserule.records.opening import load_record

            previous = load_record(previous)
        rule = self.with_doses(options.add_doses)
        evidence = gather(
            rule.needs,
            summary=summary,
            draws=draws,
            data=data,
            columns=columns,
            ignore=options.ignore,
            where=options.where or None,
            sheet=options.sheet,
            progress=progress,
        )
        inputs = [
            InputFile(role="rule", name=self.name, sha256=self.file_sha256, format="rule", warmup_dropped=0),
            *(InputFile(**given._asdict()) for given in evidence.inputs),
        ]
        trace = rule._settled(evidence, Provenance(inputs, columns or {}, options, day), progress)
        if previous is None:
            return trace
        from doserule.rule.previous import linked

        return linked(trace, previous)

    def _settled(self, evidence: Evidence, provenance: Provenance, progress: bool) -> Trace:
        """A sampled model is fitted again with more draws for as long as they may settle a decision."""
        findings = (*self.check(evidence.doses), *evidence.findings)
        for effort in EFFORTS:
            table = tabulate(self.program, evidence, effort, progress)
            made = provenance._replace(effort=effort)
            trace = trace_of(self.program, self.record, table, evidence, made, findings)
            if not wants_more_draws(self.program, table, trace):
                break
        return trace

    def run_batch(self, tables: Mapping[str, Any]) -> "dict[str, BatchOutcome]":
        """Each decision's outcomes for `dose` and columns of (tables, doses). NaN is unknown."""
        from doserule.rule.batch import run_batch

        return run_batch(self.program, self.needs, tables)

    def __repr__(self) -> str:
        return f"<Rule {self.name} {self.digest[:12]}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the text, and compiles it with its own plug-ins."""
        return parse, (self.text, self.name)


def parse(text: str, name: str = "<rule>") -> Rule:
    """Compile a rule's text. `name` is what errors and traces call it."""
    return Rule(compile_rule(text, name))


def as_rule(rule: Rule | PathLike) -> Rule:
    return rule if isinstance(rule, Rule) else load(rule)


def load(rule: PathLike) -> Rule:
    """Compile a rule file, given its path or its name in the catalogue."""
    if not isinstance(rule, str | os.PathLike):
        raise refusal(f"a rule is named by a path, not by {type(rule).__name__}")
    name = os.fspath(rule)
    path: PathLike = name
    if not os.path.isfile(name) and not os.path.dirname(name) and not name.endswith(".rule"):
        shipped = catalogue()
        if name not in shipped:
            advice = did_you_mean(name, shipped) or "`doserule rules` lists the catalogue"
            raise refusal("there is no such file, and no such rule in the catalogue", Place(name), advice)
        path, name = shipped[name], shipped[name].name
    text, file_sha256 = read_rule(path, name)
    return Rule(compile_rule(text, name), file_sha256)
