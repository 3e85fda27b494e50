"""Reading a listing, step by step. Only counts leave this package: no identifier, and no date."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from doserule.core.errors import DoseRuleError, Finding
from doserule.evidence import maxima
from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import Cell, text_of
from doserule.evidence.dose_list import DoseList
from doserule.evidence.headers import Mappings
from doserule.evidence.listing.chosen_rows import choose_rows
from doserule.evidence.listing.cohort_order import cohort_of_rows, refuse_parallel_cohorts
from doserule.evidence.listing.column_roles import Roles, Vocabulary
from doserule.evidence.listing.course_building import borrowed_of, cohorts_of
from doserule.evidence.listing.harmless_columns import Kind, harmless_kind
from doserule.evidence.listing.read_rows import ReadRows
from doserule.evidence.listing.remarks import contrary_remarks, pending_left_out
from doserule.evidence.listing.repeated_rows import refuse_repeats
from doserule.evidence.listing.row_counts import RowCounter
from doserule.evidence.listing.row_doses import RowDoses
from doserule.evidence.listing.row_groups import absent_groups, groups_of_rows
from doserule.evidence.listing.row_meaning import check_row_meaning, patients_in
from doserule.evidence.listing.stray_rows import refuse_merged_counts, refuse_stray_rows
from doserule.evidence.listing.unknown_columns import unexplained
from doserule.evidence.needs import Needs
from doserule.evidence.sources import open_table
from doserule.evidence.supplied import Account
from doserule.evidence.units import same_unit
from doserule.trial.course import Course


class TrialData:
    """Opens a listing. `read` follows once the other evidence has had its turn to name the doses."""

    def __init__(self, source: Any, needs: Needs, outcomes: Sequence[str], mappings: Mappings) -> None:
        """`outcomes` are the other columns that the rule would take from a listing that has them."""
        self.needs = needs
        self._vocabulary = Vocabulary(needs, outcomes, mappings)
        self.table = open_table(source, "data", self._vocabulary.expects)
        self.roles = Roles(self.table, self._vocabulary, mappings)
        self.outcomes = [name for name in outcomes if name in self.roles.found]

    def read(
        self,
        doses: DoseList,
        filters: Mapping[str, Sequence[str]],
        required: Sequence[str],
        needs_order: bool,
    ) -> tuple[Course, Account, list[Finding]]:
        """`required` outcomes must have a column."""
        choice = choose_rows(self.table, self.roles, self._vocabulary, filters)
        table = self.table.with_rows(choice.rows)
        read = self._read_rows(table, self._harmless_columns(table, doses, choice.columns, required))
        row_doses = RowDoses(read, doses)
        own, borrowed = row_doses.of_own_rows(), row_doses.of_borrowed_rows()
        refuse_repeats(read, {**own, **borrowed}, choice.columns)
        own = {row: dose for row, dose in own.items() if read.patients[row].treated}
        refuse_parallel_cohorts(read, own)
        try:
            numbers = cohort_of_rows(read, own)
        except DoseRuleError:
            # Cohorts that cannot be put in order do no harm to a rule that never asks for it.
            if needs_order:
                raise
            numbers = None
        course = Course(
            cohorts_of(read, own, numbers), numbers is not None, borrowed_of(read, borrowed, self.needs)
        )

        left_out = patients_in(self.table, self.roles, choice.others)
        left_out += sum(each.not_evaluable for row, each in enumerate(read.patients) if row not in own)
        setting = table.setting
        account = Account(left_out, setting.sheet, _passed_over(read, course), tuple(setting.notes))
        findings = [
            *table.findings,
            *contrary_remarks(read),
            *pending_left_out(read),
            *absent_groups(table, read.groups, self.needs.groups),
        ]
        return course, account, findings

    def _harmless_columns(
        self, table: CellTable, doses: DoseList, choosing: Collection[int], required: Sequence[str]
    ) -> dict[int, Kind]:
        """Refuses the other unread columns, together with any that are missing."""
        harmless: dict[int, Kind] = {}
        unknown = []
        for column in self.roles.unread():
            if column in choosing:
                continue
            cells = table.cells(column)
            if _restates_unit(cells, doses):
                harmless[column] = "constant"
            elif kind := harmless_kind(table.headers[column], cells, is_first=column == 0):
                harmless[column] = kind
            else:
                unknown.append(column)
        has_drugs = doses.doses is not None and bool(doses.doses.drugs)
        needed = ["dlt", *required] if has_drugs else ["dose", "dlt", *required]
        if len(self.needs.groups) > 1:
            needed.append("group")
        if self.needs.window is not None:
            needed.append("followup")
        missing = [name for name in needed if name not in self.roles.found]
        if missing or unknown:
            raise unexplained(table, self.roles, unknown, missing, self._vocabulary)
        return harmless

    def _read_rows(self, table: CellTable, harmless: Mapping[int, Kind]) -> ReadRows:
        # A failed export looks just like this, and would get a dose from the prior alone.
        if not table.rows:
            advice = "if nobody has been treated yet, say so with a row whose `n` and `dlt` are 0"
            raise table.refusal("there are no rows under the header", advice)
        roles = self.roles
        refuse_stray_rows(table, roles)
        refuse_merged_counts(table, roles, self.outcomes)
        groups = groups_of_rows(
            table, roles.column("group") if self.needs.groups else None, self.needs.groups
        )
        check_row_meaning(table, roles, harmless, groups)
        patients = RowCounter(table, roles, self.outcomes, self.needs).rows(groups)
        maxima.refuse_past(
            sum(each.pending for each in patients), maxima.PENDING, "pending patients", table.file
        )
        return ReadRows(table, roles, harmless, groups, patients)


def _restates_unit(cells: Sequence[Cell], doses: DoseList) -> bool:
    unit = doses.doses.unit if doses.doses else None
    return unit is not None and all(same_unit(text_of(cell), unit) for cell in set(cells))


def _passed_over(read: ReadRows, course: Course) -> tuple[str, ...]:
    table, roles = read.table, read.roles
    columns = {*read.harmless, *roles.ignored, *roles.identifiers}
    if any(each.treated == 1 for each in read.patients):
        columns.difference_update(roles.unique_identifiers())
    if not course.ordered:
        columns.update(roles.found.get("cohort", ()))
    # A column with no header and no cells is only a gap.
    filled = [i for i in columns if table.headers[i] or any(cell is not None for cell in table.cells(i))]
    return tuple(roles.labels[column] for column in sorted(filled))
