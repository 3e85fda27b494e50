"""Does the evidence that a reviewer gives have the values that the run used?"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from doserule.audit.differences import require_same
from doserule.audit.given_files import are_the_files, recorded, require_recorded_bytes, require_same_files
from doserule.core.errors import DoseRuleError, Problem
from doserule.core.installation import code_digest
from doserule.core.numbers import TOLERANCE
from doserule.core.values import plain
from doserule.core.words import listed
from doserule.evidence import Evidence, Needs, gather
from doserule.evidence.sources import is_path
from doserule.records.fault import Fault
from doserule.records.trace import Trace
from doserule.rule.trial_records import trial_record
from doserule.trial.columns import COUNT_COLUMNS
from doserule.trial.table import Column

ROLES = ("summary", "draws", "data")
"""In the order in which they name the doses."""
_WORKBOOKS = ("xlsx", "xlsm", "xls", "ods")
_ERROR_TOLERANCE = 1e-6
"""For errors and effective sizes, which are themselves rough."""


class Given(NamedTuple):
    evidence: Evidence
    """The trace's, with what only the inputs hold: the draws, and the readers' findings."""
    names: tuple[str, ...] = ()
    """Of the inputs that were read."""
    roles: tuple[str, ...] = ()
    by_hash: bool = False
    """They are known by their bytes, and not by their values alone."""
    remarks: tuple[str, ...] = ()


class _ReadOtherwise(Exception):
    """This release refuses the very file that an earlier one read, or reads more of it."""


def held_against(
    trace: Trace,
    needs: Needs,
    stored: Evidence,
    given: Mapping[str, Any],
    columns: Mapping[str, str] | None,
    progress: bool,
) -> Given:
    """Any of the run's inputs, read as the run read them. Another file or another value is a Fault."""
    if not given:
        return Given(stored)
    try:
        read = _read(trace, needs, given, columns, progress)
        by_hash = are_the_files(trace, read)
        _require_values(trace, stored, read, given.keys() - {"draws"}, by_hash)
    except _ReadOtherwise as otherwise:
        names = listed([one.name for role in given for one in recorded(trace, role)])
        remark = f"The evidence given ({names}) is what the run used, but this release {otherwise}."
        return Given(stored, remarks=(remark,))

    evidence = stored._replace(draws=read.draws)
    remarks = []
    if by_hash:
        rounded = {
            name: column._replace(rounding=read.columns.get(name, column).rounding)
            for name, column in stored.columns.items()
        }
        codes = {finding.code for finding in read.findings}
        findings = (*read.findings, *(one for one in stored.findings if one.code not in codes))
        evidence = evidence._replace(columns=rounded, findings=findings)
    else:
        # The same values in another form have other digits and other findings, so these are no fault.
        codes = {finding.code for finding in trace.findings}
        for finding in read.findings:
            if finding.code not in codes:
                remarks.append(f"The evidence given has a finding that the trace lacks: {finding.message}.")
    return Given(evidence, tuple(one.name for one in read.inputs), tuple(given), by_hash, tuple(remarks))


def require_columns(trace: Trace, names: Iterable[str], found: Mapping[str, Column], source: str) -> None:
    for name in names:
        for field in ("values", "mcse", "ess", "draws"):
            tolerance = TOLERANCE if field == "values" else _ERROR_TOLERANCE
            array = getattr(found[name], field)
            for index, cell in enumerate([None] * len(trace.table) if array is None else plain(array)):
                own = getattr(trace.table[index], field).get(name)
                require_same(own, cell, f"table[{index}].{field}.{name}", source=source, tolerance=tolerance)


def _read(
    trace: Trace, needs: Needs, given: Mapping[str, Any], columns: Mapping[str, str] | None, progress: bool
) -> Evidence:
    roles = [role for role in ROLES if recorded(trace, role)]
    if unused := [role for role in given if role not in roles]:
        raise Fault(f"the run used no {unused[0]}", "inputs")
    if roles[0] not in given:
        needs = needs._replace(doses=trace.doses)
    if "summary" not in given:
        # The data may have a column of the same name as one that the summary supplied.
        supplied = {column.name for column in trace.columns if column.origin == "summary"}
        needs = needs._replace(columns={n: kind for n, kind in needs.columns.items() if n not in supplied})
    if trace.format == 1:
        needs = needs._replace(watches_overdose=False)
    options = _options(trace, given)
    try:
        evidence = gather(needs, **given, columns=columns or trace.headers, **options, progress=progress)
    except DoseRuleError as error:
        raise _explained(error, trace, given, bool(columns)) from None
    for role in given:
        require_same_files(recorded(trace, role), [one for one in evidence.inputs if one.role == role])
    if roles[0] in given:
        require_same(list(trace.doses.labels), list(evidence.doses.labels), "table", source="the evidence")
    if len(given) == len(roles) or evidence.doses.unit:
        require_same(trace.unit, evidence.doses.unit, "unit", source="the evidence")
    return evidence


def _options(trace: Trace, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the run that bear on the inputs given. A reader refuses one that meets nothing."""
    options: dict[str, Any] = {}
    if "data" in given or not recorded(trace, "data"):
        options = {"ignore": trace.options.ignore, "where": trace.options.where}
    workbooks = [
        role for role in ("data", "summary") for one in recorded(trace, role) if one.format in _WORKBOOKS
    ]
    if not workbooks or is_path(given.get(workbooks[0])):
        options["sheet"] = trace.options.sheet
    return options


def _explained(error: DoseRuleError, trace: Trace, given: Mapping[str, Any], is_remapped: bool) -> Exception:
    """Whose doing a refusal is: the trace's, the reviewer's or this release's."""
    are_recorded = require_recorded_bytes(trace, given)
    rest = listed([f"--{role}" for role in ROLES if recorded(trace, role) and role not in given])
    message = error.problems[0].message
    if rest:
        more = Problem("the run had more evidence", advice=f"give {rest} as well")
        return DoseRuleError(*error.problems, more)
    if is_remapped or not are_recorded:
        return error
    if trace.code_digest != code_digest():
        return _ReadOtherwise(f"refuses it: {message}")
    if message.startswith("--"):
        return Fault(f"the evidence does not fit the run's {message}", "options")
    return error


def _require_values(trace: Trace, stored: Evidence, read: Evidence, roles: set[str], by_hash: bool) -> None:
    """The trace has every column that these inputs give and the rule uses, with the same figures."""
    if trace.trial and read.course:
        found = trial_record(stored.doses, read.course, read.account, {}).model_dump()
        skip = ["cohorts.advised", "cohorts.departure"]
        if not by_hash:
            skip += ["sheet", "passed_over", "skipped_lines"]
        require_same(trace.trial.model_dump(), found, "trial", source="the data given", skip=skip)
        roles = roles - {"data"}
    for role in sorted(roles):
        source = f"the {role} given"
        ours = sorted(name for name, column in stored.columns.items() if column.origin == role)
        theirs = sorted(name for name, column in read.columns.items() if column.origin == role)
        if role == "data":
            theirs = [name for name in theirs if name in ours or name in COUNT_COLUMNS]
        try:
            require_same(ours, theirs, "columns", source=source)
            require_columns(trace, ours, read.columns, source)
        except Fault as fault:
            if trace.format == 1 and by_hash and _uses_later_features(read):
                raise _ReadOtherwise(f"reads it otherwise, at {fault.difference.where}: {fault}") from None
            raise


def _uses_later_features(read: Evidence) -> bool:
    """Format 1 counted every patient, knew fewer headers for backfill, and took the first sheet."""
    cohorts = read.course.cohorts if read.course else ()
    return bool(read.account.sheet) or any(
        one.not_evaluable or one.backfill or one.pending for one in cohorts
    )
