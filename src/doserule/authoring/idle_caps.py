"""Limits on the dose that change no outcome: the rule is decided again with each one lifted."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from doserule.authoring.walking import as_run, outcomes_of
from doserule.core.values import FALSE, TRUE, Values
from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import Outcomes, decide
from doserule.language import tree
from doserule.language.reads import columns_read, expressions_of
from doserule.language.safety import lower_limits, upper_limits
from doserule.language.tree import Node, walk
from doserule.simulation.design import Design
from doserule.simulation.walk import Batch


class Cap(NamedTuple):
    comparison: tree.Compare
    allows: bool
    """Its value at a dose that it lets through: false, under a `not`."""


def conditions_of(decision: tree.Decision) -> Iterator[Node]:
    """Those that a selected dose has met. A `stop when` limits no dose."""
    yield from (clause.condition for clause in decision.admissible)
    for branch in decision.branches:
        yield from (
            clause.condition for clause in (*branch.eligible, *branch.requirements) if not clause.stops
        )


def caps_in(conditions: list[Node]) -> Iterator[Cap]:
    waiting, seen = [(condition, True) for condition in reversed(conditions)], set()
    while waiting:
        node, allows = item = waiting.pop()
        if item in seen:
            continue
        seen.add(item)
        match node:
            case tree.Defined() | tree.Logic():
                waiting += [(part, allows) for part in reversed(tree.children(node))]
            case tree.Not():
                waiting.append((node.operand, not allows))
            case tree.If():
                waiting += [(node.otherwise, allows), (node.then, allows)]
            case tree.Compare():
                limits = upper_limits([node]) if allows else lower_limits(node)
                if any(subject.kind == "dose" and not limit.exact for subject, limit in limits.items()):
                    yield Cap(node, allows)


class IdleCaps:
    def __init__(self, whole: tree.Program, design: Design) -> None:
        self._design = design
        conditions = [node for decision in design.decisions.values() for node in conditions_of(decision)]
        # The walk knows nothing of the other decisions, and has no pending patients.
        unseen = expressions_of(one for one in whole.decisions if one.name not in design.decisions)
        unseen += [node for node in conditions if "pending" in columns_read([node])]
        exempt = set(walk(unseen))
        self.caps = [cap for cap in caps_in(conditions) if cap.comparison not in exempt]
        """Those that have not acted so far."""
        nodes = {name: set(walk(one.expressions())) for name, one in design.decisions.items()}
        self._capped = {
            cap: [one for name, one in design.decisions.items() if cap.comparison in nodes[name]]
            for cap in self.caps
        }

    def see(self, batch: Batch) -> None:
        # With a `trial`, the first cohort has its `start`, whatever the caps.
        if self.caps and (batch.patients or not self._design.trial):
            outcomes = outcomes_of(self._design.program, batch)
            self.caps = [cap for cap in self.caps if not self._acts(cap, batch, outcomes)]

    def _acts(self, cap: Cap, batch: Batch, outcomes: Mapping[str, Outcomes]) -> bool:
        """A later decision can change only after one that has the cap in it, so those are enough to ask."""
        program = self._design.program
        evaluate = _Lifted(program.source, self._design.doses, batch.columns)
        evaluate.cap = cap
        evaluate.sets.update(batch.evaluate.sets)
        decided = decide(self._capped[cap], evaluate, len(batch.history))
        lifted = as_run(
            program, {name: one.outcomes for name, one in decided.items()}, batch.history.enrolled()
        )
        return any(outcomes[name].differs_from(own).any() for name, own in lifted.items())


class _Lifted(Evaluator):
    """A cap that is unknown stays so: to leave a decision undecided is not to limit its dose."""

    cap: Cap

    def __call__(self, node: Node, keep: bool = False) -> Values:
        values = super().__call__(node, keep)
        if node is not self.cap.comparison:
            return values
        return np.where(values == (FALSE if self.cap.allows else TRUE), -values, values)
