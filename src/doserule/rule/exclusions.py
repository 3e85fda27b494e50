"""Which doses a decision ruled out for their toxicity.

However a clause is worded, it rules a dose out for toxicity if it fails there, and would not fail if
that dose alone were harmless.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from doserule.core.values import FALSE, TRUE, Flags, Values, flagged, some
from doserule.engine.evaluator import Evaluator
from doserule.language import tree
from doserule.language.queries import constant, implied
from doserule.language.reads import columns_read, draws_read
from doserule.language.tree import Node, walk

_WHEN_HARMLESS = {"target": 0.0, "underdose": 1.0}
_OF_TOXICITY = re.compile(r"(.+_)?(dlts?|tox|toxicity|overdose|(g|gr|grade_?)[1-5])(_.+)?")
"""Names of columns that are 0 at a harmless dose, such as `last_dlt`, `mean_tox` and `g2`."""
_NO_TOXICITY = np.array([[1e-9]])


def conditions_in(clauses: Iterable[tree.Clause]) -> Iterator[Node]:
    """Each condition that these clauses set, with every `and` taken apart."""
    for node in implied(clause.condition for clause in clauses):
        is_joint = isinstance(node, tree.Logic) and node.operator == "and"
        if not (is_joint or isinstance(node, tree.Defined)):
            yield node


def ruled_out_for_toxicity(
    program: tree.Program, condition: Node, evaluate: Evaluator, columns: Mapping[str, Values], asked: Flags
) -> Flags:
    """Those of the `asked` doses, as (doses, tables)."""
    found = np.zeros(asked.shape, bool)
    failing = asked & (evaluate(condition) == FALSE)
    if not some(failing):
        return found
    harmless = dict(_harmless_values(program, condition, evaluate, columns))
    if not harmless:
        return found
    for dose in flagged(np.asarray(failing.any(axis=1))):
        changed = dict(columns)
        for name, (values, value) in harmless.items():
            here = (np.arange(len(asked)) == dose)[:, None]
            if name == "last_dlt":
                here = (columns["current"][dose] == TRUE)[None] if "current" in columns else here[:1] & False
            changed[name] = np.where(here, value, values)
        again = Evaluator(program.source, evaluate.doses, changed)
        again.sets.update(evaluate.sets)
        found[dose] = (failing & (again(condition) != FALSE))[dose]
    return found


def _harmless_values(
    program: tree.Program, condition: Node, evaluate: Evaluator, columns: Mapping[str, Values]
) -> Iterator[tuple[str, tuple[Values, Values | float]]]:
    """Each measure of toxicity in the condition: its values, and its value at a harmless dose."""
    of_dlts = {"tox", *(name for name, model in program.models.items() if model.events == "dlt")}
    for name, use in columns_read([condition], {*columns, "overdose"}).items():
        node = use.body if isinstance(use, tree.Defined) else use
        if isinstance(node, tree.Posterior) and _is_of_own_dose(node):
            variables = draws_read([node]).keys()
            if node.statistic != "sd" and variables and variables <= of_dlts:
                inputs = {**columns, **dict.fromkeys(variables, _NO_TOXICITY)}
                if columns_read([node.argument], inputs).keys() <= inputs.keys():
                    value = Evaluator(program.source, evaluate.doses, inputs)(node.argument)
                    yield name, (evaluate(use), value == TRUE if node.statistic == "p" else value)
        elif _measures_toxicity(name) and constant(use) is None and evaluate(use).dtype.kind == "f":
            yield name, (evaluate(use), _WHEN_HARMLESS.get(name, 0.0))


def _measures_toxicity(name: str) -> bool:
    return name in _WHEN_HARMLESS or bool(_OF_TOXICITY.fullmatch(name))


def _is_of_own_dose(node: tree.Posterior) -> bool:
    return not any(
        isinstance(part, tree.At) or (isinstance(part, tree.Call) and part.function.takes_where)
        for part in walk([node])
    )
