"""A summary: one row for each dose."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from doserule.core.errors import DoseRuleError, Finding, Place
from doserule.core.intervals import Interval, Region
from doserule.core.numbers import TOLERANCE, show
from doserule.core.values import TRUE, Numbers, Type, Values
from doserule.core.words import listed
from doserule.evidence.cells import is_numeric, quoted
from doserule.evidence.dose_list import DoseList, brief
from doserule.evidence.dose_rows import drugs_of, find_dose_columns, names_drug
from doserule.evidence.headers import Mappings, header_of
from doserule.evidence.needs import Needs
from doserule.evidence.positions import doses_of_rows
from doserule.evidence.probability_checks import check_overdose_order, heaviest_disjoint
from doserule.evidence.scales import doubt_about_numbers, doubt_about_percentages
from doserule.evidence.sources import open_table
from doserule.trial.columns import COHORT_COLUMNS, COUNT_COLUMNS
from doserule.trial.doses import Doses
from doserule.trial.table import Column

_TRIAL_COLUMNS = COUNT_COLUMNS | COHORT_COLUMNS
_FEW_DECIMALS = 6
_ANY_SCALE = re.compile("%|pct|percent|prob|prop|rate|mean|median|est")
"""What may stand in brackets after a header, and is no unit."""


class Summary:
    """Reads a summary. Values stay in the table's row order until `columns` puts them in the doses'."""

    def __init__(self, source: Any, needs: Needs, mappings: Mappings, doses: DoseList) -> None:
        def expected(text: str) -> bool:
            names = (name.removesuffix("_count") for name in mappings.names_of(text))
            usual = ("dose", "n", "dlt", "draws", "ess")
            if header_of(text).interval or names_drug(text, doses):
                return True
            return any(name in usual or name in needs.columns for name in names)

        self.table = table = open_table(source, "summary", expected)
        self.needs, self.found = needs, mappings.resolve(table.headers)
        at = find_dose_columns(table, self.found, doses)
        if not table.rows:
            raise table.refusal("there are no rows under the header", "a summary has one row for each dose")
        self._positions = np.array(doses_of_rows(table, at, doses))
        self._rows = self._positions.argsort()
        self._refuse_second_sources({"dose", *(drug.name for drug in drugs_of(doses))})
        self._add_interval_headers()

    def columns(self, doses: Doses) -> dict[str, Column]:
        self._draws, self._ess = self._sizes("draws"), self._sizes("ess")
        columns = {}
        for name, wanted in {**self.needs.columns, **COUNT_COLUMNS}.items():
            if column := self._column(name, wanted):
                columns[name] = column
        self._check_trial_columns(columns)
        self._check_disjoint_events(columns)
        if (overdose := self._overdose(columns)) is not None:
            self.table.findings += check_overdose_order(doses, overdose[self._rows], Place(self.table.file))
            if self.needs.watches_overdose and not ((overdose < 0) | (overdose > 1)).any():
                columns.setdefault("overdose", Column(overdose, "summary"))
        rows = self._rows
        return {
            name: Column(c.values[rows], c.origin, *(None if part is None else part[rows] for part in c[2:]))
            for name, c in columns.items()
        }

    def refuse_other_intervals(self) -> None:
        """Intervals in the headers that are not the rule's mean an analysis under another protocol."""
        spelt = [quoted(text) for text in self.table.headers if header_of(text).interval]
        if not spelt:
            return
        for name, region in self.needs.events.items():
            if name not in self.found and f"{name}_count" not in self.found:
                message = (
                    f"the rule's `{name}` is {_spelt(region)}, but the intervals here are {brief(spelt)}"
                )
                raise self.table.refusal(message, "summarise the posterior with the rule's limits")

    def _index(self, name: str) -> int | None:
        return self.table.only(name, self.found.get(name))

    def _refuse_second_sources(self, of_doses: set[str]) -> None:
        for name in sorted(self.needs.computed & self.found.keys() - of_doses):
            index = self.found[name][0]
            numeric = name == "level" and all(map(is_numeric, self.table.cells(index)))
            if numeric and (self.table.numbers(index) == self._positions + 1).all():
                continue
            message = (
                f"two sources for `{name}`: the rule works it out, and {self.table.title(index)} supplies it"
            )
            raise self.table.refusal(message, "remove or rename the column")

    def _add_interval_headers(self) -> None:
        for index, text in enumerate(self.table.headers):
            if (interval := header_of(text).interval) is None:
                continue
            for name, region in self.needs.events.items():
                same, mapped = _is_header_of(interval, region), index in self.found.get(name, ())
                if mapped and not same:
                    message = f"the rule's `{name}` is {_spelt(region)}, but its column is {quoted(text)}"
                    raise self.table.refusal(message, "summarise the posterior with the rule's limits")
                if same and not mapped:
                    self.found.setdefault(name, []).append(index)

    def _sizes(self, name: str) -> Numbers | None:
        if (index := self._index(name)) is None:
            return None
        sizes = self.table.counts(index) if name == "draws" else self.table.numbers(index)
        self.table.refuse_where(sizes < 1, index, "is no number of draws", "write 1 or more")
        return None if np.isnan(sizes).all() else sizes

    def _column(self, name: str, wanted: Type | None) -> Column | None:
        table, is_probability = self.table, name in self.needs.probabilities
        counted = name not in _TRIAL_COLUMNS and (is_probability or self._draws is not None)
        tally = self._index(f"{name}_count") if counted else None
        index = self._index(name)
        if tally is not None:
            table.only(name, [tally] if index is None else [index, tally])
            return self._estimate(self._share(tally), None)
        if index is None:
            return None
        if is_probability:
            rounding = self._rounding(index) if table.input.sha256 else None
            return self._estimate(table.probabilities(index), rounding)
        if header_of(table.headers[index]).percent:
            message = f"{table.title(index)} is read as percentages, so 25 there is 0.25 in the rule"
            table.findings.append(Finding("percent-column", message, Place(table.file, table.header_line)))
        if _TRIAL_COLUMNS.get(name) is Type.NUMBER:
            return Column(table.counts(index), "summary")
        values = table.values(index, wanted)
        if values.dtype.kind == "f":
            self._check_scale(name, index, values)
        return Column(values, "summary")

    def _check_scale(self, name: str, index: int, values: Numbers) -> None:
        table, against = self.table, self.needs.yardsticks(name)
        if not against:
            return
        header = header_of(table.headers[index])
        signed = np.array([isinstance(cell, str) and cell.endswith("%") for cell in table.cells(index)])
        if signed.any() and not header.percent:
            bare = ~signed & (np.abs(values) > 1)
            table.refuse_where(bare, index, "has no % sign, as others there do", "write them all alike")
        if header.percent or signed.any():
            if doubt := doubt_about_percentages(against):
                raise table.refusal(f"{table.title(index)} {doubt.message}", doubt.advice)
            return
        has_unit = header.unit and not _ANY_SCALE.search(header.unit.lower())
        if not has_unit and (doubt := doubt_about_numbers(f"{name} {header.key}", values, against)):
            advice = f'if it is an amount, head it with its unit, and add --column "{name}={name} (UNIT)"'
            raise table.refusal(f"{table.title(index)} {doubt.message}", f"{doubt.advice}\n{advice}")

    def _share(self, tally: int) -> Numbers:
        if self._draws is None:
            message = f"{self.table.title(tally)} counts draws, but nothing says of how many"
            raise self.table.refusal(message, "add a `draws` column, or name it with --column draws=HEADER")
        counts = self.table.counts(tally)
        self.table.refuse_where(counts > self._draws, tally, "is more than the number of draws", "check both")
        return counts / self._draws

    def _estimate(self, shares: Numbers, rounding: Numbers | None) -> Column:
        # R gives no ESS where every draw agrees. The smallest at any other dose errs on the safe side.
        ess = self._ess
        size = self._draws if ess is None else np.where(np.isnan(ess), np.nanmin(ess), ess)
        mcse = None if size is None else np.sqrt(shares * (1 - shares) / size)
        return Column(shares, "summary", mcse, ess, None, self._draws, rounding)

    def _rounding(self, index: int) -> Numbers | None:
        # Writers drop trailing zeros, so 0.2 is taken for 0.20.
        decimals = [max(number.decimals, 2) if number else 99 for number in self.table.written(index)]
        rounding = np.array([0.5 * 10.0**-places if places <= _FEW_DECIMALS else 0.0 for places in decimals])
        return rounding if rounding.any() else None

    def _overdose(self, columns: dict[str, Column]) -> Values | None:
        if "overdose" in columns:
            return columns["overdose"].values
        # The rule does not read it, so a column that cannot be read is no fault.
        with suppress(DoseRuleError):
            if "overdose" in self.found:
                return self.table.numbers(self.found["overdose"][0])
            if "overdose_count" in self.found:
                return self._share(self.found["overdose_count"][0])
        return None

    def _check_trial_columns(self, columns: dict[str, Column]) -> None:
        for dlt, n in (("dlt", "n"), ("last_dlt", "last_n")):
            if dlt in columns and n in columns:
                wrong = columns[dlt].values > columns[n].values
                self.table.refuse_where(wrong, self.found[dlt][0], "is more DLTs than patients", "check both")
        if "current" in columns and columns["current"].values.dtype.kind == "i":
            second = (columns["current"].values == TRUE).cumsum() > 1
            self.table.refuse_where(second, self.found["current"][0], "is a second current dose", "mark one")

    def _check_disjoint_events(self, columns: dict[str, Column]) -> None:
        shares = {name: columns[name].values for name in self.needs.events if name in columns}
        if len(shares) < 2:
            return
        crowded = np.flatnonzero(sum(np.fmax(values, 0) for values in shares.values()) > 1 + 1e-9).tolist()
        if not crowded:
            return
        least = dict(shares)
        for name in shares:
            if name in self.found and (rounding := self._rounding(self.found[name][0])) is not None:
                least[name] = shares[name] - rounding
        for row in crowded:
            names = heaviest_disjoint(self.needs.events, {name: least[name][row] for name in least})
            # The margin is for values that were rounded to more places than `_rounding` counts.
            if sum(least[name][row] for name in names) > 1 + 1e-6:
                message = f"{listed([f'`{name}`' for name in names])} exclude each other"
                message += f", but sum to {show(sum(shares[name][row] for name in names))}"
                raise self.table.refusal(message, "check that the columns are the rule's intervals", row)


def _is_header_of(interval: Interval, region: Region) -> bool:
    """R's cut() writes a limit to three digits or more, so that 1/6 is 0.167."""
    if len(region) != 1:
        return False
    limits = ((interval.low, max(region[0].low, 0)), (interval.high, min(region[0].high, 1)))
    return all(
        any(abs(written - float(f"{limit:.{digits}g}")) <= TOLERANCE for digits in range(3, 16))
        for written, limit in limits
    )


def _spelt(region: Region) -> str:
    return listed([str(interval) for interval in region], "or") or "empty"
