"""Forms that read one way and would act another. Each shows in one operation."""

from collections.abc import Collection, Iterator, Mapping

from doserule.core.errors import Problem
from doserule.core.numbers import TOLERANCE, show
from doserule.core.source import Source, Span
from doserule.language import tree
from doserule.language.drugs import measures_dose
from doserule.language.queries import bound_of, constant, is_probability, shape, unaliased, varies_by_dose
from doserule.language.tree import Node, children, once_per_node, quote, walk


def pitfall(source: Source, node: Node, in_parentheses: Collection[Node]) -> Problem | None:
    if isinstance(node, tree.At):
        return _at_on_a_constant(source, node)
    if not isinstance(node, (tree.Arithmetic, tree.Compare)):
        return None
    return (
        _at_on_one_side(source, node, in_parentheses)
        or _percentage_of_nothing(source, node)
        or _compared_with_itself(source, node)
        or _impossible_probability(source, node)
    )


def _at_on_a_constant(source: Source, node: tree.At) -> Problem | None:
    if constant(node.subject) is None and not isinstance(unaliased(node.subject), tree.Literal):
        return None
    place = quote(source, node.condition.span)
    return source.problem(
        node.span,
        f"`at` applies only to `{quote(source, node.subject.span)}` here, which is the same at every dose",
        f"put `at` on the column, as in `dlt at {place if place.isidentifier() else f'({place})'} == 0`",
    )


def _at_on_one_side(
    source: Source, node: tree.Arithmetic | tree.Compare, in_parentheses: Collection[Node]
) -> Problem | None:
    if not isinstance(node.right, (tree.At, tree.Arithmetic, tree.Negative)):
        return None
    lookups = [at for at in _bare_lookups(node.right, in_parentheses) if constant(at.subject) is None]
    if not lookups:
        return None
    looked_up = {name for lookup in lookups for name in _columns(lookup.subject)}
    if _columns(node.left) <= looked_up or any(_bare_lookups(node.left, ())):
        return None
    lookup = lookups[-1]
    end = source.text.lower().index("at", lookup.subject.span.end)
    before = quote(source, Span(node.span.start, lookup.span.start))
    subject, place = (
        quote(source, Span(lookup.span.start, end)).strip(),
        quote(source, Span(end, lookup.span.end)),
    )
    return source.problem(
        node.span,
        f"`{place}` applies to `{subject}` alone here, not to what stands before it",
        f"write `({before}{subject}) {place}` for both at that dose, or `{before}({subject} {place})`",
    )


def _bare_lookups(node: Node, in_parentheses: Collection[Node]) -> Iterator[tree.At]:
    """Each `at` that only arithmetic, and no parenthesis, parts from the operator beside `node`."""

    def exposed(part: Node) -> bool:
        return isinstance(part, (tree.Arithmetic, tree.Negative)) and part not in in_parentheses

    return (
        part for part in walk([node], exposed) if isinstance(part, tree.At) and part not in in_parentheses
    )


def _columns(node: Node) -> set[int]:
    """The names in an expression that give it a different value at each dose."""
    parts = walk([node], lambda part: varies_by_dose(part) and not isinstance(part, tree.Defined))
    return {
        shape(part) for part in parts if isinstance(part, (tree.Name, tree.Defined)) and varies_by_dose(part)
    }


def _percentage_of_nothing(source: Source, node: tree.Arithmetic | tree.Compare) -> Problem | None:
    if node.operator in ("*", "/"):
        return None
    for amount, share in ((node.left, node.right), (node.right, node.left)):
        if _is_percentage(share) and _is_dose(amount):
            fraction = constant(share) or 0.5
            factor = show(1 - fraction if node.operator == "-" else 1 + fraction)
            dose = quote(source, amount.span) if isinstance(node, tree.Arithmetic) else "dose at current"
            return source.problem(
                node.span,
                f"`{quote(source, share.span)}` is a plain number here, not a share of the dose",
                f"multiply instead: `{factor} * {dose}`",
            )
    return None


@once_per_node
def _is_percentage(node: Node) -> bool:
    match node:
        case tree.Literal():
            return node.percent
        case tree.If():
            return _is_percentage(node.then) or _is_percentage(node.otherwise)
        case tree.Defined() | tree.Negative() | tree.At():
            return _is_percentage(children(node)[0])
        case tree.Call() if node.function.picks:
            return any(map(_is_percentage, node.arguments))
    return (
        isinstance(node, tree.Arithmetic)
        and constant(node) is not None
        and any(map(_is_percentage, children(node)))
    )


@once_per_node
def _is_dose(node: Node) -> bool:
    """Whether a number is an amount of drug, or a level."""
    match node:
        case tree.Name():
            return measures_dose(node)
        case tree.Defined() | tree.Negative() | tree.At():
            return _is_dose(children(node)[0])
        case tree.If():
            return _is_dose(node.then) or _is_dose(node.otherwise)
        case tree.Arithmetic(operator="/"):
            return _is_dose(node.left) and constant(node.right) is not None
        case tree.Arithmetic(operator="*"):
            return any(
                _is_dose(a) and not varies_by_dose(b) for a, b in (children(node), children(node)[::-1])
            )
        case tree.Arithmetic():
            return _is_dose(node.left) or _is_dose(node.right)
        case tree.Call() if node.function.picks:
            return any(map(_is_dose, node.arguments))
        case tree.Call() if node.function.keeps_scale and not node.function.takes_where:
            return _is_dose(node.arguments[0])
    return False


def _compared_with_itself(source: Source, node: Node) -> Problem | None:
    if not isinstance(node, tree.Compare) or bound_of(node):
        return None
    scaled = node.operator not in ("==", "!=") and _scaled_dose(node.left)
    if shape(node.left) != shape(node.right) and not (scaled and scaled == _scaled_dose(node.right)):
        return None
    if constant(node.left) is not None and quote(source, node.left.span) != quote(source, node.right.span):
        return None  # a named setting that happens to have the value that it is tested for
    return source.problem(
        node.span,
        "this compares a value with itself, at the same dose",
        "say which dose the other side means, as in `dose <= dose at current`",
    )


@once_per_node
def _scaled_dose(node: Node) -> str | None:
    """`dose`, `level` or a drug, if the node only scales or shifts that by stated numbers other than 0."""
    node = unaliased(node)
    if isinstance(node, tree.Name) and measures_dose(node):
        return node.name
    if isinstance(node, tree.Arithmetic) and any(stated_numbers(node.right)):
        return _scaled_dose(node.left)
    if isinstance(node, tree.Arithmetic) and node.operator in "+*" and any(stated_numbers(node.left)):
        return _scaled_dose(node.right)
    return None


@once_per_node
def stated_numbers(node: Node) -> Mapping[float, Node]:
    """The constants that an expression chooses among, if it does nothing else."""
    if (value := constant(node)) is not None:
        return {value: node}
    node = unaliased(node)
    arms: tuple[Node, ...] = ()
    if isinstance(node, tree.If):
        arms = (node.then, node.otherwise)
    elif isinstance(node, tree.Call) and node.function.picks:
        arms = node.arguments
    elif isinstance(node, tree.At):
        arms = (node.subject,)
    found = list(map(stated_numbers, arms))
    return {value: arm for part in found for value, arm in part.items()} if all(found) else {}


@once_per_node
def _probabilities_summed(node: Node) -> int:
    """How many probabilities a node adds up; 0 if it is anything else."""
    if is_probability(node):
        return 1
    node = unaliased(node)
    if not (isinstance(node, tree.Arithmetic) and node.operator == "+"):
        return 0
    counts = list(map(_probabilities_summed, children(node)))
    return sum(counts) if all(counts) else 0


def _impossible_probability(source: Source, node: tree.Arithmetic | tree.Compare) -> Problem | None:
    if not isinstance(node, tree.Compare):
        return None
    for subject, bound in (children(node), children(node)[::-1]):
        most = _probabilities_summed(subject)
        if not most:
            continue
        for value, written in stated_numbers(bound).items():
            if not -TOLERANCE <= value <= most + TOLERANCE:
                what = "a probability" if most == 1 else "a sum of probabilities"
                as_percent = f"write `{show(value)}%` or `{show(value / 100)}`"
                return source.problem(
                    written.span,
                    f"`{quote(source, subject.span)}` is {what}, and cannot be {show(value)}",
                    as_percent if 1 < value <= 100 else "compare it with a number from 0 to 1",
                )
    return None
