"""Limits on the dose that change no outcome: the rule is decided again with each one lifted."""

from collections.abc import Iterator, Mapping

import numpy as np

from doserule.authoring.clause_parts import Cap, caps_in, conditions_of, reads_a_set
from doserule.authoring.walking import as_run, outcomes_of
from doserule.core.errors import Finding
from doserule.core.values import FALSE, TRUE, Values
from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import Outcomes, decide
from doserule.language import tree
from doserule.language.reads import columns_read, expressions_of
from doserule.language.tree import Node, quote, walk
from doserule.simulation.design import Design
from doserule.simulation.walk import Batch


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
        self._rivals: dict[Cap, list[Node]] = {}
        """Once a cap has ruled out a dose: the other clauses that have always ruled it out too."""

    def see(self, batch: Batch) -> None:
        # With a `trial`, the first cohort has its `start`, whatever the caps.
        if self.caps and (batch.patients or not self._design.trial):
            outcomes = outcomes_of(self._design.program, batch)
            self.caps = [cap for cap in self.caps if not self._acts(cap, batch, outcomes)]

    def findings(self, scope: str) -> Iterator[Finding]:
        source = self._design.program.source
        for span, cap in {cap.comparison.span: cap for cap in self.caps}.items():
            message = f"`{quote(source, span)}` changes no outcome in {scope}"
            advice = "if it is as tight as you meant, that is harmless: it still guards a trial that strays"
            if cap not in self._rivals:
                message += ": it never rules out a dose that its clause would otherwise allow"
                advice = "it guards against nothing, so it is probably looser than you meant"
            elif self._rivals[cap]:
                message += f": `{quote(source, self._rivals[cap][0].span)}` rules out every dose that it does"
            else:
                message += ": the other clauses and `select` never favour a dose that it rules out"
            yield Finding("cap-never-acts", message, source.place(span), advice)

    def _note_rivals(self, cap: Cap, batch: Batch, lifted: Evaluator) -> None:
        for decision in self._capped[cap]:
            conditions = list(conditions_of(decision))
            own = [node for node in conditions if cap.comparison in walk([node])]
            if any(map(reads_a_set, own)):
                self._rivals[cap] = []
                continue
            for condition in own:
                ruled_out = (batch.evaluate(condition) == FALSE) & (lifted(condition) != FALSE)
                if ruled_out.any():
                    others = [node for node in conditions if node not in own and not reads_a_set(node)]
                    self._rivals[cap] = [
                        node
                        for node in self._rivals.get(cap, others)
                        if not (ruled_out & (batch.evaluate(node) != FALSE)).any()
                    ]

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
        if any(outcomes[name].differs_from(own).any() for name, own in lifted.items()):
            return True
        self._note_rivals(cap, batch, evaluate)
        return False


class _Lifted(Evaluator):
    """A cap that is unknown stays so: to leave a decision undecided is not to limit its dose."""

    cap: Cap

    def __call__(self, node: Node, keep: bool = False) -> Values:
        values = super().__call__(node, keep)
        if node is not self.cap.comparison:
            return values
        return np.where(values == (FALSE if self.cap.allows else TRUE), -values, values)
