"""Ask for evidence as a rule would."""

from pathlib import Path

import pytest

from doserule.core.errors import DoseRuleError
from doserule.core.quantities import PROBABILITIES
from doserule.core.values import plain
from doserule.evidence import Needs, gather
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
