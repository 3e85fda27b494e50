"""`Rule`: the way from evidence to a trace."""

from doserule.rule.rule import Rule, load, parse

__all__ = ["Rule", "load", "parse"]
