"""`Rule`: the way from evidence to a trace."""

from doserule.rule.rule import Rule, as_rule, load, parse

__all__ = ["Rule", "as_rule", "load", "parse"]
