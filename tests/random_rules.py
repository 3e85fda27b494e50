"""Random rules and tables, with a second, plain interpreter to say what they should give.

An expression is its text and a function of (table, sets) that gives one value per dose, None for unknown.
"""

import operator
from fractions import Fraction

from hypothesis import strategies as st

SHARES = [None, *(Fraction(k, 20) for k in (0, 1, 4, 4, 5, 5, 6, 6, 10, 20))]
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: Fraction(a) / b if b else None,
}


def both(values):
    values = list(values)
    return False if False in values else None if None in values else True


def negated(value):
    return None if value is None else not value


def either(values):
    return negated(both(map(negated, values)))


def known(function):
    return lambda *values: None if None in values else function(*values)


def by_dose(template, function, *parts):
    return template.format(*(text for text, _ in parts)), lambda t: list(
        map(function, *(f(t) for _, f in parts))
    )


def over_doses(template, function, *parts):
    def values(t):
        return [function(*(f(t) for _, f in parts))] * len(t["dose"])

    return template.format(*(text for text, _ in parts)), values


def covered(function):
    def aggregate(values, where):
        chosen = [value for value, counts in zip(values, where, strict=True) if counts]
        return None if None in where or None in chosen else function(chosen)

    return aggregate


def lookup(values, where):
    return None if None in where or where.count(True) != 1 else values[where.index(True)]


def name(text):
    return text, lambda t: t[text]


def literal(value):
    return str(float(value)), lambda t: [value] * len(t["dose"])


def compared(sign, left, right):
    return by_dose(f"({{}} {sign} {{}})", known(COMPARISONS[sign]), left, right)


@st.composite
def numbers(draw, names, depth):
    kind = draw(st.integers(0, 8 if depth else 0))
    if kind <= 2:
        return name(draw(st.sampled_from(["target", "risk", "n", "dose", "level"])))
    first, second = (draw(numbers(names, depth - 1)) for _ in range(2))
    where = draw(conditions(names, depth - 1))
    if kind == 3:
        sign = draw(st.sampled_from(sorted(ARITHMETIC)))
        return by_dose(f"({{}} {sign} {{}})", known(ARITHMETIC[sign]), first, second)
    if kind == 4:
        return by_dose(
            "(if {} then {} else {})",
            lambda c, a, b: None if c is None else a if c else b,
            where,
            first,
            second,
        )
    if kind == 5:
        return over_doses("({} at {})", lookup, first, where)
    if kind == 6:
        word, function = draw(
            st.sampled_from(
                [
                    ("sum", sum),
                    ("min", lambda v: min(v, default=None)),
                    ("max", lambda v: max(v, default=None)),
                ]
            )
        )
        return over_doses(word + "({} where {})", covered(function), first, where)
    if kind == 7:
        return over_doses("count({} where {})", covered(sum), draw(conditions(names, 0)), where)
    template, function = draw(
        st.sampled_from(
            [
                ("least({}, {})", min),
                ("greatest({}, -{})", lambda a, b: max(a, -b)),
                ("abs({} - {})", lambda a, b: abs(a - b)),
            ]
        )
    )
    return by_dose(template, known(function), first, second)


@st.composite
def conditions(draw, names, depth):
    kind = draw(st.integers(0, 7 if depth else 2))
    if kind == 2 and names:
        return name(draw(st.sampled_from(names)))
    sign = draw(st.sampled_from(sorted(COMPARISONS)))
    if kind <= 2:
        sides = [name(draw(st.sampled_from(["target", "risk"]))), literal(draw(st.sampled_from(SHARES[1:])))]
        return compared(sign, *draw(st.permutations(sides)))
    if kind == 3:
        return compared(
            sign,
            draw(numbers(names, depth - 1)),
            by_dose("({} + {})", known(operator.add), draw(numbers(names, depth - 1)), literal(0)),
        )
    first, second = (draw(conditions(names, depth - 1)) for _ in range(2))
    if kind == 4:
        return by_dose("(not {})", negated, first)
    if kind == 5:
        return by_dose("({} and {})", lambda *pair: both(pair), first, second)
    if kind == 6:
        return by_dose("({} or {})", lambda *pair: either(pair), first, second)
    if draw(st.booleans()):
        return over_doses(
            "any({} where {})", lambda c, w: either(map(both, zip(c, w, strict=True))), first, second
        )
    return over_doses(
        "all({} where {})",
        lambda c, w: both(map(either, zip(c, map(negated, w), strict=True))),
        first,
        second,
    )


@st.composite
def branches(draw, names):
    eligible = draw(st.lists(conditions([*names, "admissible"], 2), max_size=2))
    names = [*names, "admissible", "eligible"]
    steps = draw(st.lists(st.tuples(st.sampled_from(["highest", "lowest"]), numbers(names, 1)), max_size=3))
    keeps_all = not steps or draw(st.integers(0, 3)) == 0
    requirements = draw(st.lists(conditions([*names, "selected"], 1), max_size=2))
    first, *ties = [f"{word} {text}" for word, (text, _) in steps] + (["all"] if keeps_all else [])
    clauses = [f"eligible where {text}" for text, _ in eligible] + [f"select {first}"]
    if ties:
        clauses.append(f"ties {', '.join(ties)}")
    for i, (text, _) in enumerate(requirements):
        clauses.append(f'require {text} else none "r{i}"')
    return "; ".join(clauses), (eligible, steps, keeps_all, requirements)


@st.composite
def rules(draw):
    """A rule's text, and a function from a table to each decision's outcome. `risk` is always limited."""
    text, decisions = "admissible where risk <= 0.25 and level <= 99;\n", {}
    for decision in ["first", "second"][: draw(st.integers(1, 2))]:
        own = draw(st.lists(conditions(list(decisions), 1), max_size=1))
        tried = draw(st.lists(branches(list(decisions)), min_size=1, max_size=3))
        clauses = "".join(f"admissible where {t}; " for t, _ in own) + ";\nelse ".join(t for t, _ in tried)
        text += f'decision {decision} {{ {clauses}; else none "last" }}\n'
        decisions[decision] = (
            [compared("<=", name("risk"), literal(Fraction(1, 4))), *own],
            [b for _, b in tried],
        )

    def outcomes(table):
        t, found = {**table, "level": list(range(1, len(table["dose"]) + 1))}, {}
        for decision, (admissible, tried) in decisions.items():
            result = _decide(t, admissible, tried)
            is_set = isinstance(result, list)
            t[decision] = [
                None if result == "undecided" else is_set and i in result for i in range(len(t["dose"]))
            ]
            found[decision] = [str(t["dose"][i]) for i in result] if is_set else result
        return found

    return text, outcomes


def _decide(t, admissible, tried):
    t["admissible"] = [both(row) for row in zip(*(f(t) for _, f in admissible), strict=True)]
    for eligible, steps, keeps_all, requirements in tried:
        t["eligible"] = [both(row) for row in zip(t["admissible"], *(f(t) for _, f in eligible), strict=True)]
        if None in t["eligible"]:
            return "undecided"
        left = [i for i, verdict in enumerate(t["eligible"]) if verdict]
        if not left:
            continue
        for word, (_, f) in steps:
            scores = [f(t)[i] for i in left]
            if len(left) > 1:
                if None in scores:
                    return "undecided"
                best = max(scores) if word == "highest" else min(scores)
                left = [i for i, score in zip(left, scores, strict=True) if score == best]
        if len(left) > 1 and not keeps_all:
            return "undecided"
        t["selected"] = [i in left for i in range(len(t["dose"]))]
        for number, (_, f) in enumerate(requirements):
            met = both(f(t)[i] for i in left)
            if not met:
                return "undecided" if met is None else f"none: r{number}"
        return left
    return "none: last"


def tables(doses):
    """Exact tables, mostly without unknowns, whose values often tie and often sit on a cutoff."""

    def columns(shares):
        column = st.lists(st.sampled_from(shares), min_size=doses, max_size=doses)
        counts = st.lists(st.sampled_from([0, 3, 6]), min_size=doses, max_size=doses)
        amounts = st.just([5, 10, 20, 100, 150][:doses])
        return st.fixed_dictionaries({"dose": amounts, "target": column, "risk": column, "n": counts})

    return st.one_of(columns(SHARES[1:]), columns(SHARES[1:7]), columns(SHARES))


def as_floats(table):
    return {
        name: [float("nan") if value is None else float(value) for value in cells]
        for name, cells in table.items()
    }
