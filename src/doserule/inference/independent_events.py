"""Separate models are independent, so the probability of an event in each is a product."""

from collections import defaultdict

from doserule.language import tree
from doserule.language.queries import implied, quantity_of
from doserule.language.reads import draws_read


def factors_of(node: tree.Posterior) -> list[tree.Posterior]:
    """`P(eff > 0.3)` and `P(tox < 0.33)` for `P(eff > 0.3 and tox < 0.33)`. Any other node stands alone."""
    if node.statistic != "p" or len(draws_read([node])) < 2:
        return [node]
    by_variables: dict[tuple[str, ...], list[tree.Node]] = defaultdict(list)
    for part in implied([node.argument]):
        is_joint = isinstance(part, tree.Logic) and part.operator == "and"
        if not (is_joint or isinstance(part, tree.Defined)):
            by_variables[tuple(draws_read([part]))].append(part)
    factors = []
    for names, parts in by_variables.items():
        event = tree.Logic(node.span, "and", tuple(parts)) if len(parts) > 1 else parts[0]
        factors.append(tree.Posterior(node.span, "p", event, node.share, f"{node.column} for {names}"))
    is_separable = all(len(names) == 1 for names in by_variables) and all(map(quantity_of, factors))
    return factors if is_separable else [node]
