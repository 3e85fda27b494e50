"""Summaries, draws and trial data, joined on dose."""

from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from doserule.core.errors import Finding, did_you_mean, refusal
from doserule.evidence.dose_list import STATE_DOSES, DoseList
from doserule.evidence.headers import Mappings, header_of
from doserule.evidence.inline_text import outer_place, refusing_at_outer_places
from doserule.evidence.needs import Needs
from doserule.evidence.sources import with_sheet
from doserule.evidence.supplied import Account, Evidence, Input
from doserule.trial.columns import (
    COHORT_COLUMNS,
    CONTEXTUAL_COLUMNS,
    COUNT_COLUMNS,
    NEEDS_ORDER,
)
from doserule.trial.course import Course
from doserule.trial.history import counted_columns
from doserule.trial.table import Column

# Each reader is imported when it is given something to read, which keeps commands quick to start.
if TYPE_CHECKING:
    from doserule.evidence.listing.trial_data import TrialData
    from doserule.evidence.summary import Summary


def gather(
    needs: Needs,
    *,
    summary: Any = None,
    draws: Any = None,
    data: Any = None,
    columns: Mapping[str, str] | None = None,
    ignore: Iterable[str] | None = (),
    where: Mapping[str, Any] | None = None,
    sheet: str | None = None,
    progress: bool = False,
) -> Evidence:
    """Read and check the evidence. A column that no input has is left out, for the rule to report."""
    mappings, filters = Mappings(columns, ignore), {}
    if where is not None:
        from doserule.evidence.listing.chosen_rows import filters_of

        filters = filters_of(where)
    if filters and data is None:
        raise refusal("--where chooses rows of trial data, and there is no --data", None, "leave it out")
    sources = {"summary": summary, "draws": draws, "data": data}
    with refusing_at_outer_places(sources):
        evidence = _gather(needs, with_sheet(sources, sheet), mappings, filters, progress)
    findings = tuple(each._replace(place=outer_place(each.place, sources)) for each in evidence.findings)
    return evidence._replace(findings=findings)


def _gather(
    needs: Needs,
    sources: Mapping[str, Any],
    mappings: Mappings,
    filters: Mapping[str, list[str]],
    progress: bool,
) -> Evidence:
    doses = DoseList(needs.doses)
    inputs: list[Input] = []
    findings: list[Finding] = []
    summary = listing = sample = None
    if sources["summary"] is not None:
        from doserule.evidence.summary import Summary

        summary = Summary(sources["summary"], needs, mappings, doses)
    if sources["data"] is not None:
        from doserule.evidence.listing.trial_data import TrialData

        listing = TrialData(sources["data"], needs, _outcomes(needs, summary), mappings)
    if sources["draws"] is not None:
        from doserule.evidence.draws.read import read_draws

        sample, inputs, findings = read_draws(sources["draws"], needs, mappings, doses, progress)
    if not (summary or listing or sample):
        raise refusal("there is no evidence to decide on", None, "give --summary, --draws or --data")
    mappings.refuse_unmet()
    mappings.refuse_unmet_ignores()
    _refuse_unread_mappings(needs, mappings, summary, listing, sample is not None)

    values: dict[str, Column] = {}
    headers: tuple[str, ...] = ()
    course, account = None, Account()
    if summary:
        assert doses.doses
        if not sample:
            summary.refuse_other_intervals()
        values = summary.columns(doses.doses)
        inputs, findings = [summary.table.input, *inputs], [*summary.table.findings, *findings]
        account = Account(sheet=summary.table.setting.sheet)
        headers = tuple(filter(None, summary.table.headers))
    # Data may omit doses, so it names them only if nothing else has.
    if listing:
        needs_order = any(name in needs.columns and name not in values for name in NEEDS_ORDER)
        required = [] if sample else sorted(needs.outcomes)
        course, account, remarks = listing.read(doses, filters, required, needs_order)
        assert doses.doses
        counts = _counts(course, len(doses.doses.labels), _counted_names(needs, listing, course, values))
        for name in counts:
            if summary and name in values:
                message = (
                    f"two sources for `{name}`: {summary.table.input.name} and {listing.table.input.name}"
                )
                raise summary.table.refusal(
                    message, "remove the column from the summary, or leave out the data"
                )
        values |= counts
        inputs, findings = [*inputs, listing.table.input], [*findings, *remarks]
    if doses.doses is None:
        raise refusal("parameter draws do not say which doses to decide among", None, STATE_DOSES)
    return Evidence(doses.doses, values, sample, tuple(inputs), headers, tuple(findings), course, account)


def _outcomes(needs: Needs, summary: "Summary | None") -> list[str]:
    """A column that the summary has stays the summary's, unless a model is fitted to it."""
    return sorted(needs.listed_outcomes.difference(summary.found if summary else ()) | needs.outcomes)


def _counted_names(
    needs: Needs, listing: "TrialData", course: Course, supplied: Collection[str]
) -> list[str]:
    names = [*COUNT_COLUMNS, *listing.outcomes]
    if any(name in needs.columns for name in COHORT_COLUMNS):
        has_cohorts = "cohort" in listing.roles.found
        names += [name for name in COHORT_COLUMNS if has_cohorts or name not in supplied]
    for name in CONTEXTUAL_COLUMNS:
        is_wanted = name in needs.columns or (name == "pending" and course.pending > 0)
        has_another_meaning = name in supplied or name in needs.computed or name in needs.probabilities
        if is_wanted and not has_another_meaning:
            names.append(name)
    return names


def _counts(course: Course, doses: int, names: Collection[str]) -> dict[str, Column]:
    found = counted_columns(course, doses, names)
    return {name: found[name] for name in names if name in found}


def _refuse_unread_mappings(
    needs: Needs, mappings: Mappings, summary: "Summary | None", listing: "TrialData | None", has_draws: bool
) -> None:
    """A mapping is taken as a promise that its column counts."""
    drugs = [drug.name for drug in needs.doses.drugs] if needs.doses else []
    of_summary = {"dose", "draws", "ess", "overdose", *COUNT_COLUMNS, *needs.columns, *drugs}
    summary_keys = {header_of(text).key for text in summary.table.headers} if summary else set()
    for name, key in mappings.header_for.items():
        if listing and listing.roles.reads_mapping(name):
            continue
        if key in summary_keys and name.removesuffix("_count") in of_summary:
            continue
        if has_draws:
            from doserule.evidence.draws.shape_finder import is_expected

            if name in drugs or is_expected(name, {"tox", *needs.variables}, Mappings(), DoseList(None)):
                continue
        from doserule.evidence.listing.column_roles import ALWAYS_READ

        advice = did_you_mean(name, {*of_summary, *ALWAYS_READ, *needs.variables} - {name})
        advice = (
            advice or "write --column NAME=HEADER, with a name that the rule reads; or --ignore the column"
        )
        raise refusal(f"--column {name}={key}: nothing reads `{name}` from that input", None, advice)
