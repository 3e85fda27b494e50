"""Which columns of a table hold which draws."""

import re
from collections.abc import Collection, Iterator, Set
from typing import NamedTuple

from doserule.core.errors import DoseRuleError
from doserule.evidence import maxima
from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import quoted, text_of
from doserule.evidence.dose_headers import dose_columns, holds_numbers, names_dose
from doserule.evidence.dose_list import STATE_DOSES, DoseList, brief
from doserule.evidence.dose_rows import drugs_of, find_dose_columns, names_drug
from doserule.evidence.draws.families import Family, families_among, in_dose_order, is_indexed
from doserule.evidence.draws.mixtures import divides_by_name, worth_watching
from doserule.evidence.headers import Mappings
from doserule.evidence.positions import are_positions
from doserule.trial.doses import amount_of

_CHAINS = ("chain", ".chain", "chain__", "chains", "chain_id", "_chain_")
_STEPS = (".draw", "draw", "draw__", ".iteration", "iteration", "iterations", "iter", "iter__", "sample")
_DIVERGENT = ("divergent__", "diverging")
_PARAMETERS = {
    "log_alpha": ("log_alpha", "log alpha", "intercept"),
    "log_beta": ("log_beta", "log beta", "slope"),
}
PARAMETER_NAMES = frozenset(name for names in _PARAMETERS.values() for name in names)
_NOT_DOSES = {*_CHAINS, *_STEPS, *_DIVERGENT, *PARAMETER_NAMES, "alpha", "beta", "dose", "tox"}
_NOT_DOSES |= {"x", "id", "index", "row", "obs", "deviance", "lp", "logprior", "loglike", "logpost"}
_BOOKKEEPING = re.compile(r"\.\D.*|.*__|unnamed: [0-9]+")
_NOT_TOX = re.compile(r"log_?lik|eff|^y_?(rep|pred)")
_COEFFICIENT = re.compile(r"(log[_.]?)?(alpha|beta|gamma|eta|sigma|tau|lambda|rho)([_.\[]?[0-9]+[\].]?)?")
"""As crmPack's `alpha0` and `alpha1`. `theta` is left out, since it often is the probability."""
_COLUMN_NUMBER = re.compile(r"(?:x|v|var|col|column|\.\.\.)?[ _]?([0-9]+)", re.IGNORECASE)
_OUTCOME = re.compile(r"[01](?:[.,]0+)?|true|false", re.IGNORECASE)


class Shape(NamedTuple):
    """Positions of columns."""

    variables: dict[str, list[int]]
    """A column for each dose; or one alone, in a long table or for a value that all doses share."""
    parameters: dict[str, int]
    """Under `log_alpha`, and `log_beta` or `slope`."""
    dose: tuple[int, ...]
    """In a long table: the dose, or each drug's amount."""
    chain: int | None
    step: int | None
    """Numbers the draws."""
    divergent: int | None
    watched: list[int]
    """Unread columns that may divide the rows among several fits."""


def is_expected(header: str, wanted: Collection[str], mappings: Mappings, doses: DoseList) -> bool:
    names = mappings.names_of(header)
    familiar = any(name in _NOT_DOSES or name in wanted or name.endswith("__") for name in names)
    return familiar or is_indexed(header) or names_drug(header, doses) or names_dose(header, doses)


class ShapeFinder:
    def __init__(
        self, table: CellTable, wanted: Collection[str], mappings: Mappings, doses: DoseList
    ) -> None:
        self.table, self.wanted, self.mappings, self.doses = table, wanted, mappings, doses
        self.found = mappings.resolve(table.headers)
        taken = {column for name, columns in self.found.items() if self._is_taken(name) for column in columns}
        self.free = [
            column
            for column, header in enumerate(table.headers)
            if header and column not in taken and not mappings.is_ignored(header)
        ]

    def shape(self) -> Shape:
        if ".log_weight" in self.found:
            raise self.table.refusal("these draws are weighted", "resample them: posterior::resample_draws()")
        variables = {name: [i] for name in sorted(self.wanted) if (i := self._column(name)) is not None}
        dose = self._of_dose(bool(variables))
        parameters: dict[str, int] = {}
        if not dose:
            others = self._add_families(variables)
            if "tox" in self.wanted and "tox" not in variables and "tox" not in self.mappings.header_for:
                parameters = self._parameters()
                tox = self._headed_by_dose(bool(parameters)) or self._only_family(others, bool(parameters))
                if tox:
                    variables["tox"], parameters = tox, {}
        # With draws of another variable, the rule's model may give `tox`.
        if not variables and not parameters:
            raise self._nothing_found()
        chain, step, divergent = (self._first(names) for names in (_CHAINS, _STEPS, _DIVERGENT))
        read = {
            *dose,
            *parameters.values(),
            *(column for columns in variables.values() for column in columns),
        }
        watched = worth_watching(self.table, self._unexplained(read))
        return Shape(variables, parameters, dose, chain, step, divergent, watched)

    def _of_dose(self, has_values: bool) -> tuple[int, ...]:
        drugs = [drug.name for drug in drugs_of(self.doses)]
        if self.found.keys() & drugs or any(names_drug(text, self.doses) for text in self.table.headers):
            return find_dose_columns(self.table, self.found, self.doses).drugs
        dose = self._column("dose")
        # `--column dose=` may be meant for a summary, and these be a wide table's row names.
        if dose is None or not (self.table.headers[dose] or has_values):
            return ()
        return (dose,)

    def _unexplained(self, read: Collection[int]) -> Iterator[int]:
        counters = {
            column for name in (*_CHAINS, *_STEPS, *_DIVERGENT) for column in self.found.get(name, ())
        }
        for column, header in enumerate(self.table.headers):
            if not header or column in read or column in counters or is_indexed(header):
                continue
            if self.mappings.is_ignored(header):
                continue
            if divides_by_name(header) or not _BOOKKEEPING.fullmatch(header.lower()):
                yield column

    def _is_taken(self, name: str) -> bool:
        reserved = name in _NOT_DOSES or name in self.wanted or bool(_BOOKKEEPING.fullmatch(name))
        reserved = reserved or bool(_COEFFICIENT.fullmatch(name) and not is_indexed(name))
        return name in self.mappings.header_for or (reserved and not self.doses.has(name))

    def _column(self, name: str) -> int | None:
        return self.table.only(name, self.found.get(name))

    def _first(self, names: Collection[str]) -> int | None:
        return next((self._column(name) for name in names if name in self.found), None)

    def _add_families(self, variables: dict[str, list[int]]) -> dict[str, Family]:
        """Give each variable the family of its name, or the one mapped to it. Returns the other families."""
        table, mapped = self.table, self.mappings.header_for
        if "tox" in variables and (self.doses.doses is None or len(self.doses.doses.labels) > 1):
            message = (
                f"there is one column of `tox`, {table.title(variables['tox'][0])}, and no `dose` column"
            )
            raise table.refusal(message, "name the column of doses with --column dose=HEADER")
        families = families_among(
            table, (i for i in self.free if not names_dose(table.headers[i], self.doses))
        )
        for name in sorted({*self.wanted, *mapped} - PARAMETER_NAMES):
            if (source := mapped.get(name, name)) not in families:
                continue
            self.mappings.meet(name)
            if name in self.wanted:
                if name in variables or (source != name and name in families and name not in mapped.values()):
                    message = (
                        f"two sources for `{name}`: `{name}` itself, and the columns of {quoted(source)}"
                    )
                    raise table.refusal(message, "remove or rename one")
                variables[name] = in_dose_order(families[source], table, self.doses)
        not_tox = {*self.wanted, *mapped.values(), "eff", "efficacy"}
        return {name: family for name, family in families.items() if name not in not_tox}

    def _headed_by_dose(self, has_parameters: bool) -> list[int]:
        table, doses = self.table, self.doses
        named = {i for i in self.free if names_dose(table.headers[i], doses)}
        amounts = {i: table.headers[i] for i in self.free if doses.is_amount(table.headers[i])}
        numbered = self._numbered_columns(named | amounts.keys())
        if numbered and (named or amounts or not has_parameters):
            return in_dose_order(numbered, table, doses)
        sizes = [amount_of(text.replace(",", ".")) for text in amounts.values()]
        bare = table.header_line is not None and len(amounts) == len([*filter(None, table.headers)])
        if bare and amounts and not named and all(size is not None and size <= 1 for size in sizes):
            message = "this line may be a draw and not a header, since all its numbers could be probabilities"
            raise table.refusal(message, f"head each column with its dose, and {STATE_DOSES}")
        if named or amounts:
            return self._dose_columns()
        if doses.doses is None and not has_parameters:
            # The headers may be the doses' labels, unless they are plainly a sampler's.
            families = families_among(table, self.free)
            as_labels = len(families) < 2 and not any(family.certain for family in families.values())
            if as_labels and any(holds_numbers(table, column) for column in self.free):
                return self._dose_columns()
        return []

    def _numbered_columns(self, possible_doses: Set[int]) -> Family | None:
        """Headers such as `1`, `X1` or `V1` that only say which column is which."""
        headers, doses = self.table.headers, self.doses
        numbers = {i: match[1] for i in self.free if (match := _COLUMN_NUMBER.fullmatch(headers[i]))}
        if not numbers.keys() >= possible_doses or not are_positions([*numbers.values()], doses):
            return None
        # Beside `p[1]`, `p[2]`, …, a prefix may be that of a covariate; and `V1` may be a dose's label.
        if not possible_doses and len(families_among(self.table, self.free)) > 1:
            return None
        if not all(headers[i].isdigit() for i in numbers) and all(doses.has(headers[i]) for i in numbers):
            return None
        return Family([*numbers.values()], [*numbers], certain=True)

    def _dose_columns(self) -> list[int]:
        table = self.table
        if self.doses.doses is None:
            for column, header in enumerate(table.headers):
                if column and not header and holds_numbers(table, column):
                    advice = "head it with its dose, or remove it"
                    raise table.refusal(f"{table.title(column)} holds numbers", advice)
        return dose_columns(table, self.free, self.doses)

    def _only_family(self, families: dict[str, Family], has_parameters: bool) -> list[int]:
        if any(family.certain for family in families.values()):
            families = {name: family for name, family in families.items() if family.certain}
        elif has_parameters:
            families = {name: family for name, family in families.items() if len(family.columns) > 1}
        if has_parameters and PARAMETER_NAMES & self.mappings.header_for.keys():
            # The user has named the parameters, so an array of another length is just part of the model.
            size = len(self.doses.doses.labels) if self.doses.doses else 0
            families = {name: family for name, family in families.items() if len(family.columns) == size}
        if len(families) > 1:
            message = f"the draws of `tox` could be any of {brief([quoted(name) for name in families])}"
            raise self.table.refusal(message, "choose one with --column tox=NAME")
        for name, family in families.items():
            is_named_otherwise = _NOT_TOX.search(name) or _COEFFICIENT.fullmatch(name)
            if not is_named_otherwise and not self._holds_outcomes(family):
                return in_dose_order(family, self.table, self.doses)
        return []

    def _holds_outcomes(self, family: Family) -> bool:
        """Predicted DLTs and indicators of overdose lie from 0 to 1 too, but never in between."""
        cells = [cell for column in family.columns for cell in self.table.cells(column, maxima.SAMPLE_ROWS)]
        return bool(cells) and all(_OUTCOME.fullmatch(text_of(cell)) for cell in cells)

    def _parameters(self) -> dict[str, int]:
        columns = {}
        for parameter, spellings in _PARAMETERS.items():
            present = [name for name in spellings if name in self.found]
            # A model may keep both log_beta and slope. A name that the user has mapped goes first.
            names = [name for name in present if name in self.mappings.header_for] or present[:1]
            column = self.table.only(parameter, [column for name in names for column in self.found[name]])
            if column is not None:
                columns["slope" if names == ["slope"] else parameter] = column
        return columns if len(columns) == 2 else {}

    def _nothing_found(self) -> DoseRuleError:
        self.mappings.refuse_unmet({*self.wanted, *PARAMETER_NAMES})
        advice = (
            "head a column with each dose, or give `dose` and `tox` columns, or `log_alpha` and `log_beta`"
        )
        advice += "\nto use other headers, add --column NAME=HEADER"
        if "dose" in self.found:
            advice = "with a `dose` column the draws are long: name their values with --column tox=HEADER"
        elif self.found.keys() >= {"alpha0", "alpha1"}:
            advice = "for crmPack's LogisticLogNormal, add --column intercept=alpha0 --column slope=alpha1"
            advice += "\nand give the rule its reference dose: `model blrm(reference = …)`"
        elif self.found.keys() & {"alpha", "beta"}:
            advice = "`alpha` and `beta` mean different things in different tools, so say which they are:"
            advice += "\n--column intercept=alpha, with --column slope=beta or --column log_beta=beta"
        names = brief([f"`{name}`" for name in sorted(self.wanted)])
        headers = brief([quoted(text) for text in self.table.headers if text]) or "no headers"
        return self.table.refusal(f"there are no draws of {names} among {headers}", advice)
