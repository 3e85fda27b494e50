"""Format 1 is format 2 without these keys. They are read as their defaults, and never written."""

from typing import Any

_LATER_KEYS = {
    "": (
        *("drugs", "options", "trial", "curve", "cutoff"),
        *("effort", "platform", "code_digest", "previous"),
    ),
    "columns": ("probability", "same_as"),
    "table": ("rounding",),
    "conditions.left": ("literal", "column"),
    "conditions.right": ("literal", "column"),
    "decisions": (
        *("alerts", "alert_reasons", "interim", "stopped", "stopped_at"),
        *("settled_by", "ways", "cohort_sizes"),
    ),
    "decisions.branches.steps": ("ranking",),
    "decisions.branches.steps.arguments": ("literal", "column"),
    "decisions.branches.requirements": ("stops",),
    "findings": ("safety",),
}
"""Under the path to the objects that have them."""


def drop_later_keys(document: dict[str, Any]) -> None:
    for path, keys in _LATER_KEYS.items():
        for entry in _objects_at(document, path):
            for key in keys:
                entry.pop(key, None)


def _objects_at(value: Any, path: str) -> list[dict[str, Any]]:
    if isinstance(value, list):
        return [entry for item in value for entry in _objects_at(item, path)]
    if not isinstance(value, dict):
        return []
    first, _, rest = path.partition(".")
    return _objects_at(value.get(first), rest) if first else [value]
