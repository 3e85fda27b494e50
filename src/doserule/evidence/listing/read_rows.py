"""The chosen rows of a listing, once their cells have been read."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import Cell
from doserule.evidence.listing.column_roles import Roles
from doserule.evidence.listing.harmless_columns import Kind
from doserule.evidence.listing.row_counts import Patients


class ReadRows(NamedTuple):
    table: CellTable
    roles: Roles
    harmless: Mapping[int, Kind]
    groups: Sequence[int]
    """Each row's position among the rule's groups. 0 is the rule's own."""
    patients: Sequence[Patients]

    def harmless_columns(self, kind: Kind) -> list[int]:
        return [column for column, found in self.harmless.items() if found == kind]

    def cells_by_row(self, columns: Sequence[int]) -> list[tuple[Cell, ...]]:
        if not columns:
            return [()] * self.table.rows
        return list(zip(*map(self.table.cells, columns), strict=True))
