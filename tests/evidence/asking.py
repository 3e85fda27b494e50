"""Ask for evidence as a rule would."""

from functools import cache
from pathlib import Path

import pytest

import doserule
from doserule.core.errors import DoseRuleError, Place
from doserule.core.quantities import PROBABILITIES
from doserule.core.values import plain
from doserule.evidence import InlineText, Needs, gather
from doserule.trial.doses import Doses

FILES = Path(__file__).parent / "files"


def read(
    doses=None, *, unit=None, wants=None, events=None, variables=("tox",), computed=("level",), **evidence
):
    columns = {"target": None, "overdose": None} if wants is None else wants
    needs = Needs(
        Doses(tuple(doses.split()), unit) if doses else None,
        columns,
        PROBABILITIES & columns.keys(),
        events or {},
        frozenset(variables),
        frozenset(computed),
    )
    return gather(needs, **evidence)


def values(evidence):
    return {name: plain(column.values) for name, column in evidence.columns.items()}


def refused(*arguments, **options):
    with pytest.raises(DoseRuleError) as caught:
        read(*arguments, **options)
    return str(caught.value)


def codes(evidence):
    return [finding.code for finding in evidence.findings]


CAPPED = "doses 10, 20, 40 mg; admissible where level <= level at current + 1; select highest dose; else none"
UNCAPPED = "doses 10, 20, 40 mg; admissible where dlt < 2; select highest dose; else none"


@cache
def needs_of(rule):
    return doserule.parse(rule).needs


def listing(data, rule=CAPPED, **options):
    """The evidence of trial data: a path, columns, or a text in which ` / ` breaks the lines."""
    if isinstance(data, str):
        data = InlineText(data.replace(" / ", "\n"), Place("data.csv", 1))
    return gather(needs_of(rule), data=data, **options)


def listing_refused(data, rule=CAPPED, **options):
    with pytest.raises(DoseRuleError) as caught:
        listing(data, rule, **options)
    return str(caught.value)
