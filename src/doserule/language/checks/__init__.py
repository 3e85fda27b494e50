"""Faults that show in a rule's text, before there is any evidence. A sound rule has none."""

from doserule.language.checks.all_checks import check

__all__ = ["check"]
