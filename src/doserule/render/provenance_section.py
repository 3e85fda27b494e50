"""Where a result came from: its files, its software, and the values that the rule used."""

from collections.abc import Iterator

from doserule.records.trace import Trace
from doserule.render import figures
from doserule.render.condition_grid import comparisons_by_column, value_texts
from doserule.render.document import Block, Code, Fact, Facts, Paragraph, Section, Sheet, Text
from doserule.render.source_facts import file_fact, plugin_facts, software

_ORIGINS = {
    "summary": "Supplied in the summary",
    "data": "Counted from the trial data",
    "draws": "Estimated from the draws",
    "model": "Calculated from the model",
    "rule": "Derived by the rule",
}
_ERRORS = (
    ("MCSE", "mcse", "#.2g"),
    ("ESS", "ess", ",.0f"),
    ("draws", "draws", ",.0f"),
    ("error bound", "error", ".1e"),
)
_DIGESTS = (
    "File hashes and digests are SHA-256. The rule digest is of the rule's meaning, and ignores layout, "
    "comments and letter case. A digest shows a change; it is not a signature. "
    "What is marked “as stated” was written by the run, and nothing can check it."
)


def provenance_section(trace: Trace) -> Section:
    blocks: list[Block] = [Facts(list(_facts(trace))), Paragraph(_DIGESTS, quiet=True)]
    if trace.columns:
        notes = Paragraph(list(_value_notes(trace)), quiet=True)
        blocks.append(Section("The values that the rule used", [_values(trace), notes]))
    return Section("Provenance", blocks)


def _facts(trace: Trace) -> Iterator[Fact]:
    yield "Trace digest", Code(trace.digest)
    yield "Rule digest", Code(trace.rule.meaning)
    for given in trace.inputs:
        is_plain = given.role == "rule" or not given.sha256
        name = given.name if is_plain else f"{given.name} ({given.format})"
        yield file_fact(given.role.capitalize(), name, given.sha256)
    if trace.headers:
        yield "Mapped headers", ", ".join(f"{name} from “{header}”" for name, header in trace.headers.items())
    yield "Made (as stated)", f"{figures.moment(trace.created)}, in trace format {trace.format}"
    versions = software(trace.versions)
    yield "Software (as stated)", f"{versions}, on {trace.platform}" if trace.platform else versions
    if trace.code_digest:
        yield "Code digest (as stated)", Code(trace.code_digest)
    yield from plugin_facts(trace.plugins)


def _values(trace: Trace) -> Sheet:
    comparisons, all_alike = comparisons_by_column(trace), _draws_of_all(trace)
    headings: list[Text] = ["Dose"]
    columns = [list(map(trace.doses.named, range(len(trace.table))))]
    for name in (column.name for column in trace.columns):
        headings.append([Code(name), "\nvalue"])
        columns.append(value_texts([row.values.get(name) for row in trace.table], comparisons[name]))
        for heading, field, form in _ERRORS:
            if name in getattr(trace.table[0], field) and not (field == "draws" and all_alike):
                errors = [getattr(row, field).get(name) for row in trace.table]
                headings.append([Code(name), f"\n{heading}"])
                columns.append(
                    [figures.UNKNOWN if e is None else format(e, form).rstrip(".") for e in errors]
                )
    return Sheet(headings, list(zip(*columns, strict=True)))


def _draws_of_all(trace: Trace) -> float | None:
    """The number of draws, if every estimate has the same."""
    counts = {count for row in trace.table for count in row.draws.values()}
    return counts.pop() if len(counts) == 1 else None


def _value_notes(trace: Trace) -> Iterator[str]:
    for origin, lead in _ORIGINS.items():
        names = [column.name for column in trace.columns if column.origin == origin]
        for number, name in enumerate(names):
            yield from (", " if number else f"{lead}: ", Code(name))
        if names:
            yield ". "
    if draws := _draws_of_all(trace):
        yield f"Each estimate rests on {draws:,.0f} draws. "
    if trace.table[0].mcse:
        yield "MCSE is the Monte Carlo standard error"
        yield ", and ESS the effective sample size. " if trace.table[0].ess else ". "
    yield "The trace holds every digit."
