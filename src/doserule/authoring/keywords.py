"""The keywords of `Rule.run` that `check` and `compare` pass on."""

from collections.abc import Collection, Mapping
from typing import Any

from doserule.core.errors import did_you_mean, refusal
from doserule.core.words import listed
from doserule.rule.run_keywords import options_of

EVIDENCE = ("summary", "draws", "data")
READING = ("columns", "ignore", "where", "sheet", "add_doses")


def refuse_unknown(call: str, given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            advice = did_you_mean(name, known) or f"it takes {listed([f'`{one}`' for one in known])}"
            raise refusal(f"`{call}` has no keyword `{name}`", advice=advice)


def reading_of(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """How to read a table, in any form that a run takes, as `read_trial` takes it."""
    options = options_of(keywords.get("ignore"), keywords.get("where"), keywords.get("sheet"), None)
    return {
        "columns": keywords.get("columns"),
        "ignore": options.ignore,
        "where": options.where or None,
        "sheet": options.sheet,
    }
