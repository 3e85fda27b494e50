"""Families of columns, such as `p[1]`, `p[2]`, …, and the dose that each member stands for."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from doserule.core.words import counted
from doserule.evidence.cell_table import CellTable
from doserule.evidence.dose_headers import at_header
from doserule.evidence.dose_list import DoseList
from doserule.evidence.headers import header_of
from doserule.evidence.positions import by_position

_INDEXED = re.compile(
    r"([^\W\d][\w. ]*?) ?\[ ?([^\[\],;]+?) ?\]"  # p[3]
    r"|([^\W\d][\w.]*?)\.([0-9]+)\.?"  # p.3 and p.3.
    r"|\((?:'posterior', )?'(\w+)\[[0-9]+\]', '?([^',]+)'?\)"  # ArviZ's ('p[2]', 40)
)
_NUMBERED = re.compile(r"([^\W\d].*?)[_ ]([0-9]+(?:\.[0-9]+)?)|([^\W\d]+)([0-9]+)")


class Family(NamedTuple):
    indexes: list[str]
    columns: list[int]
    certain: bool
    """A sampler writes `p[1]` or `p.1`. SAS's `p1` is less certain: `beta1` and `D1` look the same."""


def is_indexed(header: str) -> bool:
    return len(header) < 200 and bool(_INDEXED.fullmatch(header))


def families_among(table: CellTable, columns: Iterable[int]) -> dict[str, Family]:
    families: dict[str, Family] = {}
    for column in columns:
        key = header_of(table.headers[column]).key
        if len(key) < 200 and (match := _INDEXED.fullmatch(key) or _NUMBERED.fullmatch(key)):
            name, index = filter(None, match.groups())
            family = families.setdefault(name, Family([], [], match.re is _INDEXED))
            family.indexes.append(index)
            family.columns.append(column)
    return families


def in_dose_order(family: Family, table: CellTable, doses: DoseList) -> list[int]:
    """Indexes are the doses themselves; or they count the doses, from 1, or from 0 as in Python."""
    span = " to ".join(dict.fromkeys(table.title(family.columns[end]) for end in (0, -1)))
    if doses.doses and len(family.columns) != len(doses.doses.labels):
        raise table.refusal(
            f"the draws have {counted(len(family.columns), 'column')} ({span}), "
            f"but {doses.source} has {counted(len(doses.doses.labels), 'dose')}",
            f"give one column for each of {doses.listing()}; in an array, the doses come last",
        )
    if all(map(doses.has, family.indexes)):
        positions = doses.locate(family.indexes, table, at_header(table), None, once=True, complete=True)
    else:
        positions = by_position(family.indexes, f"the columns {span}", table, doses)
    return [column for _, column in sorted(zip(positions, family.columns, strict=True))]
