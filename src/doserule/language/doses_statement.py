"""The `doses` statement: the doses of one drug, or every combination of several."""

import math
from itertools import pairwise

from lark import Token

from doserule.core.limits import DOSES
from doserule.language import syntax_errors
from doserule.language.expressions import BUILT_IN_COLUMNS, Expressions
from doserule.language.syntax import Syntax, first_token, span_of, subtrees, words
from doserule.trial.columns import FROM_HISTORY
from doserule.trial.doses import Doses, Drug, amount_of, dose_key, unit_key

DRUGS = 10
"""In one combination."""
_NO_DRUG_NAMES = BUILT_IN_COLUMNS | FROM_HISTORY | {"tox", "cohort", "evaluable", "group", "followup"}
"""A drug is a column of the rule and of the trial data, where these mean something else."""


def compile_doses(syntax: Syntax, compiler: Expressions) -> Doses | None:
    before = len(compiler.problems)
    doses = _combinations(syntax, compiler) if syntax.data == "drugs" else _one_drug(syntax, compiler)
    if doses and allows_between(syntax) and (doses.drugs or doses.amounts is None):
        message = "`or between` needs the amounts of one drug, in order"
        compiler.invalid(span_of(words(syntax)[-1]), message, "remove it, and list every dose")
    return doses if len(compiler.problems) == before else None


def allows_between(syntax: Syntax) -> bool:
    return words(syntax)[-1].type == "BETWEEN"


def drug_names(syntax: Syntax) -> list[Token]:
    return [words(drug)[0] for drug in subtrees(syntax)] if syntax.data == "drugs" else []


def _combinations(syntax: Syntax, compiler: Expressions) -> Doses | None:
    drugs: dict[str, Drug] = {}
    for part, token in zip(subtrees(syntax), drug_names(syntax), strict=True):
        name, own = token.lower(), _one_drug(part, compiler)
        if name in drugs:
            compiler.invalid(span_of(token), f"the drug `{name}` is listed twice")
        elif name in _NO_DRUG_NAMES:
            compiler.invalid(span_of(token), f"`{name}` already has a meaning", "give the drug another name")
        elif own and own.amounts is None:
            advice = "write numbers, with 0 where the drug is not given"
            compiler.invalid(span_of(part), f"the doses of `{name}` must be amounts", advice)
        elif own:
            drugs[name] = Drug(name, tuple(map(float, own.labels)), own.unit)
    count = math.prod(len(drug.amounts) for drug in drugs.values())
    if len(subtrees(syntax)) == 1:
        advice = "write `doses 10, 20, 40 mg`, or add a second drug: `with b = 400, 800 mg`"
        compiler.invalid(span_of(drug_names(syntax)[0]), "a single drug has no name", advice)
    elif len(drugs) > DRUGS:
        compiler.invalid(span_of(drug_names(syntax)[DRUGS]), f"this is past the limit of {DRUGS} drugs")
    elif count > DOSES:
        compiler.invalid(span_of(syntax), f"these are {count:,} combinations, past the limit of {DOSES:,}")
    elif drugs:
        return Doses.combining(list(drugs.values()))
    return None


def _one_drug(syntax: Syntax, compiler: Expressions) -> Doses | None:
    entries, before = subtrees(syntax), len(compiler.problems)
    if len(entries) > DOSES:
        compiler.invalid(span_of(entries[DOSES]), f"this is past the limit of {DOSES:,} doses")
        return None
    tokens = list(map(first_token, entries))
    texts = [compiler.text(token) if token.type == "STRING" else str(token) for token in tokens]
    labels = [text if amount_of(text) is None else dose_key(text) for text in texts]
    ordered = all(word.type != "UNORDERED" for word in words(syntax))
    _check_commas(tokens, compiler)
    seen: set[str] = set()
    amounts = list(map(amount_of, labels))
    for index, (token, label, amount) in enumerate(zip(tokens, labels, amounts, strict=True)):
        key, previous = dose_key(label), amounts[index - 1] if index else None
        if key in seen:
            compiler.invalid(span_of(token), f"the dose {label} is listed twice")
        elif ordered and amount is not None and previous is not None and amount < previous:
            compiler.invalid(
                span_of(token), f"{label} comes after {labels[index - 1]}", "list doses lowest first"
            )
        elif token.type == "NUMBER" and amount is None:
            compiler.invalid(span_of(token), "this dose is too large or too small", "choose another unit")
        seen.add(key)
    unit = _unit([unit for entry in entries for unit in subtrees(entry)], compiler)
    return (
        Doses(tuple(labels), unit, "stated" if ordered else "unordered")
        if len(compiler.problems) == before
        else None
    )


def _check_commas(tokens: list[Token], compiler: Expressions) -> None:
    """`10,20,40` is three doses, but in `2,5, 10` the bare comma may be a decimal one."""
    spaced = {compiler.source.text[(token.start_pos or 0) - 1].isspace() for token in tokens[1:]}
    if len(spaced) > 1:
        gaps = pairwise(map(span_of, tokens))
        compiler.problems += filter(
            None, (syntax_errors.decimal_comma(compiler.source, *gap) for gap in gaps)
        )


def _unit(units: list[Syntax], compiler: Expressions) -> str | None:
    texts = [
        compiler.text(words(unit)[0]) if words(unit)[0].type == "STRING" else "".join(words(unit))
        for unit in units
    ]
    for unit, text in zip(units, texts, strict=True):
        if unit_key(text) != unit_key(texts[0]):
            compiler.invalid(
                span_of(unit), f"the doses mix {texts[0]} and {text}", "write them all in one unit"
            )
    return texts[0] if texts else None
