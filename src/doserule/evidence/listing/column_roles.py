"""Which column of a listing supplies which name."""

from collections.abc import Sequence
from functools import lru_cache

from doserule.evidence.cell_table import CellTable
from doserule.evidence.headers import Mappings, header_of, is_unit_header, names_amount, spelling
from doserule.evidence.needs import Needs

IDENTIFIERS = ("usubjid", "patient", "subject", "participant", "subjid", "patid", "pt", "id")
ALWAYS_READ = ("dlt", "n", "cohort", "backfill", "evaluable", "pending", *IDENTIFIERS)

_YES_OR_NO = ("yn", "ny", "yesno", "noyes", "ynpending", "yesnopending", "01", "10", "1yes0no", "0no1yes")
_ENDINGS = (*_YES_OR_NO, "flag", "no", "nr", "num", "number", "#", "id")
_TIME_UNITS = ("days", "d", "weeks", "months", "time")


@lru_cache(maxsize=64)
def _spellings(names: tuple[str, ...]) -> dict[str, str]:
    """Each name, under every spelling of a header that means it."""
    spellings = {"dlts": "dlt"}
    for name in names:
        endings = _TIME_UNITS if name == "followup" else _ENDINGS
        spellings |= {spelling(name) + ending: name for ending in endings}
    return spellings | {spelling(name): name for name in names}


class Vocabulary:
    """The names that this run reads from a listing, and the headers that mean them."""

    def __init__(self, needs: Needs, outcomes: Sequence[str], mappings: Mappings) -> None:
        self.outcomes, self._mappings = outcomes, mappings
        # These may have a unit, but `Dose No.` is no amount.
        self._amounts = ["dose", *(drug.name for drug in needs.doses.drugs)] if needs.doses else ["dose"]
        others = [*ALWAYS_READ, *outcomes]
        if needs.groups:
            others.append("group")
        if needs.window is not None:
            others.append("followup")
        self.names = frozenset({*self._amounts, *others})
        self._spellings = _spellings(tuple(others))

    def names_of(self, header: str) -> list[str]:
        """A header that is mapped gives up its own name."""
        if not header:
            return []
        mapped = [name for name, key in self._mappings.header_for.items() if _is_meant(header, key)]
        if mapped:
            return mapped
        if spelling(header) in self._spellings:
            return [self._spellings[spelling(header)]]
        return [name for name in self._amounts if names_amount(header, name)][:1]

    def expects(self, header: str) -> bool:
        return any(name in self.names for name in self.names_of(header))


class Roles:
    """The columns of one listing. `found` has those that supply each name."""

    def __init__(self, table: CellTable, vocabulary: Vocabulary, mappings: Mappings) -> None:
        self.table, self.mapped = table, mappings.header_for
        self.labels = [text or f"column {column + 1}" for column, text in enumerate(table.headers)]
        self.ignored = {column for column, label in enumerate(self.labels) if mappings.is_ignored(label)}
        self.found: dict[str, list[int]] = {}
        for column, header in enumerate(table.headers):
            if column not in self.ignored:
                for name in vocabulary.names_of(header):
                    self._add(name, column, vocabulary, mappings)
        for name, key in self.mapped.items():
            # R gives most files an unnamed first column, so it yields to a column that has the name.
            if not key and table.headers and not table.headers[0] and name not in self.found:
                self._add(name, 0, vocabulary, mappings)
        mappings.saw(table.headers)
        self.identifiers = [column for name in IDENTIFIERS for column in self.found.get(name, ())]

    def _add(self, name: str, column: int, vocabulary: Vocabulary, mappings: Mappings) -> None:
        if name in self.mapped and _is_meant(self.table.headers[column], self.mapped[name]):
            mappings.meet(name)
        if name in vocabulary.names:
            self.found.setdefault(name, []).append(column)

    def column(self, name: str) -> int | None:
        return self.table.only(name, self.found.get(name))

    def reads_mapping(self, name: str) -> bool:
        headers = (self.table.headers[column] for column in self.found.get(name, ()))
        return any(_is_meant(header, self.mapped[name]) for header in headers)

    def unique_identifiers(self) -> list[int]:
        """Beside `usubjid`, or one that the user has named, another need only be unique within its site."""
        chosen = [name for name in IDENTIFIERS if name in self.mapped] or ["usubjid"]
        return [column for name in chosen for column in self.found.get(name, ())] or self.identifiers

    def units(self) -> list[int]:
        return [column for column, header in enumerate(self.table.headers) if is_unit_header(header)]

    def unread(self) -> list[int]:
        """The columns that are neither read nor set aside."""
        taken = {*self.ignored, *self.units(), *(i for columns in self.found.values() for i in columns)}
        return [column for column in range(len(self.labels)) if column not in taken]


def _is_meant(header: str, key: str) -> bool:
    return header_of(header).key == key or (bool(spelling(key)) and spelling(header) == spelling(key))
