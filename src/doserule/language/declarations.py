"""The `group` and `waive` statements."""

from collections.abc import Iterable

from doserule.core.alert_codes import ALERTS, NOT_WAIVABLE, WAIVABLE_FINDINGS
from doserule.core.errors import did_you_mean
from doserule.core.words import listed
from doserule.language import tree
from doserule.language.expressions import Expressions
from doserule.language.syntax import Syntax, span_of, words


def compile_groups(syntax: Syntax, compiler: Expressions) -> tree.Groups:
    names: dict[str, str] = {}
    for token in words(syntax):
        if token.type == "STRING":
            name = compiler.text(token)
            key = " ".join(name.casefold().split())
            if key in names:
                compiler.invalid(span_of(token), f"the group `{name}` is listed twice")
            names.setdefault(key, name)
    own, *borrowed = names.values()
    return tree.Groups(span_of(syntax), own, tuple(borrowed))


def compile_waivers(statements: Iterable[Syntax], compiler: Expressions) -> dict[str, tree.Waiver]:
    waivers: dict[str, tree.Waiver] = {}
    for statement in statements:
        _, written, _, reason = words(statement)
        code = compiler.text(written).lower()
        if code in waivers:
            line = compiler.source.line(waivers[code].span)
            compiler.invalid(span_of(written), f"`{code}` is already waived, on line {line}")
        elif code in ALERTS or code in WAIVABLE_FINDINGS:
            waivers[code] = tree.Waiver(span_of(statement), compiler.text(reason))
        elif code in NOT_WAIVABLE:
            advice = "remove this waiver, and see the finding's own advice"
            compiler.invalid(span_of(written), f"the finding `{code}` cannot be waived", advice)
        elif code:
            advice = did_you_mean(code, [*ALERTS, *WAIVABLE_FINDINGS, *NOT_WAIVABLE]) or (
                f"the alerts are {listed(list(ALERTS))}; `check` says which of its findings can be waived"
            )
            compiler.invalid(span_of(written), f"there is no alert `{code}`", advice)
    return waivers
