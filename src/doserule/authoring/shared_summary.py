"""The one summary that two rules can both read: its columns, and the free values behind them.

The probabilities of intervals of `tox` are not free. They are differences of tails, P(tox > cut), so
that every interval of either rule comes from one distribution at each dose.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import Literal, NamedTuple

from doserule.authoring.changes import quantity_key
from doserule.core.intervals import Interval, Region
from doserule.core.numbers import show
from doserule.core.values import Type
from doserule.language import tree
from doserule.language.queries import quantity_of, variable_of
from doserule.language.reads import columns_read, posterior_definitions
from doserule.rule import Rule
from doserule.trial.columns import COHORT_COLUMNS, COUNT_COLUMNS

Kind = Literal["dose", "tail", "count", "rising", "probability", "number", "truth", "text"]
COUNTS = (*COUNT_COLUMNS, *COHORT_COLUMNS)
_KINDS: dict[Type | None, Kind] = {Type.TRUTH: "truth", Type.TEXT: "text"}


class SummaryColumn(NamedTuple):
    header: str
    offset: float
    weights: dict[Hashable, float]
    """The column is `offset` plus this weighted sum of free values."""


class SharedSummary(NamedTuple):
    kinds: dict[Hashable, Kind]
    """The free values. Tails go by their cut, lowest first."""
    columns: tuple[dict[str, SummaryColumn], ...]
    """Each rule's, by its own names."""


def clashes(rules: Sequence[Rule]) -> Iterator[str]:
    """Why no summary can serve both rules."""
    for rule, other in (rules, rules[::-1]):
        for name in _names(rule):
            if name in other.needs.computed:
                yield f"one rule reads `{name}` from the evidence, and the other works it out"
            elif len({rule.needs.columns[name], other.needs.columns.get(name)} - {None}) > 1:
                yield f"the rules read `{name}` as different types"


def layout_of(rules: Sequence[Rule]) -> SharedSummary:
    regions = _regions(rules)
    cuts = {end for own in regions for region in own.values() for part in region for end in part[:2]}
    kinds: dict[Hashable, Kind] = {cut: "tail" for cut in sorted(cuts) if 0 < cut < 1}
    # A name that stands for two intervals gives way to headers that spell them.
    spelt = {
        _header(own[name])
        for name in regions[0].keys() & regions[1].keys()
        for own in regions
        if _header(regions[0][name]) != _header(regions[1][name])
    }
    free: dict[str, Hashable] = {}
    columns: tuple[dict[str, SummaryColumn], ...] = ({}, {})
    for rule, own, found in zip(rules, regions, columns, strict=True):
        for name in _names(rule):
            if name in own:
                header = _header(own[name])
                found[name] = _from_tails(header if header in spelt else name, own[name])
                continue
            definition = _definition(name, rules)
            key = free.setdefault(name, ("quantity", quantity_key(definition)) if definition else name)
            kinds[key] = _kind(name, rules, definition)
            found[name] = SummaryColumn(name, 0.0, {key: 1.0})
    if kinds.keys() & COUNTS:
        kinds |= dict.fromkeys(COUNTS, "count")
    return SharedSummary(kinds, columns)


def _names(rule: Rule) -> list[str]:
    return list(columns_read(rule.program.clause_expressions(), posterior_definitions(rule.program)))


def _definition(name: str, rules: Sequence[Rule]) -> tree.Defined | None:
    return next(filter(None, (posterior_definitions(rule.program).get(name) for rule in rules)), None)


def _regions(rules: Sequence[Rule]) -> list[dict[str, Region]]:
    """Each rule's columns that are the probability of one interval. A bare `target` is given a place."""
    stated = [{n: region for n, region in rule.needs.events.items() if len(region) == 1} for rule in rules]
    either = {**stated[1], **stated[0]}
    target = either["target"][0] if "target" in either else None
    cut = either["overdose"][0].low if "overdose" in either else target.high if target else 0.33
    target = target or Interval(cut / 2, cut * 0.9)  # with a gap, as some protocols leave
    usual = {"underdose": Interval(0.0, target.low), "target": target, "overdose": Interval(cut, 1.0)}
    known = {name: (part,) for name, part in usual.items() if not _definition(name, rules)} | either
    return [
        {name: own.get(name, known[name]) for name in _names(rule) if name in known}
        for rule, own in zip(rules, stated, strict=True)
    ]


def _header(region: Region) -> str:
    low, high = region[0][:2]
    return f"P([{show(low)},{show(high)}{']' if high >= 1 else ')'})"


def _from_tails(header: str, region: Region) -> SummaryColumn:
    low, high = region[0][:2]
    weights: dict[Hashable, float] = {}
    for cut, sign in ((low, 1.0), (high, -1.0)):
        if 0 < cut < 1:
            weights[cut] = weights.get(cut, 0.0) + sign
    return SummaryColumn(header, float(low <= 0 < high), weights)


def _kind(name: str, rules: Sequence[Rule], definition: tree.Defined | None) -> Kind:
    quantity = quantity_of(definition.body) if definition else None
    if definition and quantity and quantity.statistic in ("mean", "median", "quantile"):
        return "rising" if variable_of(definition.body) == "tox" else "probability"
    if any(name in rule.needs.probabilities for rule in rules):
        return "probability"
    return _KINDS.get(next(filter(None, (rule.needs.columns.get(name) for rule in rules)), None), "number")
