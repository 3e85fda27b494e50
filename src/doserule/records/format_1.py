"""Format 1 is format 2 without these keys. They are read as their defaults, and never written."""

from typing import Any

_OF_TRACE = (
    *("drugs", "options", "trial", "curve", "cutoff"),
    *("effort", "platform", "code_digest", "previous"),
)
_OF_ENTRIES = {
    "decisions": (
        *("alerts", "alert_reasons", "interim", "stopped", "stopped_at"),
        *("settled_by", "ways", "cohort_sizes"),
    ),
    "table": ("rounding",),
    "findings": ("safety",),
}


def drop_later_keys(document: dict[str, Any]) -> None:
    for key in _OF_TRACE:
        document.pop(key, None)
    for section, keys in _OF_ENTRIES.items():
        for entry in document.get(section, ()):
            for key in keys:
                entry.pop(key, None)
