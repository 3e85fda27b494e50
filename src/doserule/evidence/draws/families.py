"""Families of columns, such as `p[1]`, `p[2]`, …, and the dose that each member stands for."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from doserule.core.words import counted
from doserule.evidence.cell_table import CellTable
from doserule.evidence.dose_headers import at_header
from doserule.evidence.dose_list import STATE_DOSES, DoseList
from doserule.evidence.headers import header_of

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
    size = len(family.columns)
    if doses.doses is None:
        raise table.refusal(f"the columns {span} do not say which doses they are", STATE_DOSES)
    if size != len(doses.doses.labels):
        raise table.refusal(
            f"the draws have {counted(size, 'column')} ({span}), "
            f"but {doses.source} has {counted(len(doses.doses.labels), 'dose')}",
            f"give one column for each of {doses.listing()}; in an array, the doses come last",
        )
    if all(map(doses.has, family.indexes)):
        positions = doses.locate(family.indexes, table, at_header(table), None, once=True, complete=True)
    else:
        positions = [int(index) if re.fullmatch("[0-9]{1,9}", index) else -1 for index in family.indexes]
        if sorted(positions) not in ([*range(size)], [*range(1, size + 1)]):
            message = f"the indexes of {span} neither count the doses from 1 or 0, nor name them"
            raise table.refusal(message, f"{doses.source} has {doses.listing()}")
        if doses.doses.order == "row":
            raise table.refusal(
                f"the columns {span} are in an order that only the rule can give", STATE_DOSES
            )
    return [column for _, column in sorted(zip(positions, family.columns, strict=True))]
