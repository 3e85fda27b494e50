"""Why a trial ended undecided, in the words that `run` would use."""

import numpy as np

from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import decide
from doserule.language.tree import NEXT_DOSE
from doserule.records.characteristics import UndecidedExample
from doserule.rule.tracing import trace_of
from doserule.rule.unknowns import Unknowns
from doserule.simulation.design import Design
from doserule.simulation.states import States
from doserule.simulation.steps import GOES_ON, SEVERAL_DOSES, UNDECIDED, UNKNOWN_SIZE, Steps, columns_of
from doserule.trial.table import Column, Table

_RESULT = 0


class Causes:
    """Keeps the first example of each kind: the next dose, the cohort size and the result."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._examples: dict[int, UndecidedExample] = {}

    @property
    def examples(self) -> list[UndecidedExample]:
        return list(self._examples.values())

    def note(self, states: States, steps: Steps) -> None:
        undecided = np.flatnonzero(steps.result.undecided & (steps.stop != GOES_ON))
        stops = steps.stop[undecided]
        kinds, firsts = np.unique(np.where(stops <= UNDECIDED, stops, _RESULT), return_index=True)
        for kind, index in zip(kinds.tolist(), undecided[firsts].tolist(), strict=True):
            if kind not in self._examples:
                self._examples[kind] = UndecidedExample(
                    data=self._design.layout.described(states[index]),
                    cause=self._cause(kind, states[index : index + 1], int(steps.dose[index])),
                )

    def _cause(self, kind: int, state: States, dose: int) -> str:
        design, program = self._design, self._design.program
        if kind == SEVERAL_DOSES:
            return f"`{NEXT_DOSE}` gives several doses, so the rule does not say where the next cohort goes"
        columns = columns_of(design, state)
        if kind == UNKNOWN_SIZE:
            evaluate = Evaluator(program.source, design.doses, columns, record=True)
            decide(program.decisions, evaluate)
            evaluate(design.trial.sizes[0])
            origin = Unknowns(evaluate).origin(design.trial.sizes[0], dose)
            return f"the next cohort's size is not known: {origin}"
        doses = len(design.doses.labels)
        table = Table(design.doses, {n: Column(np.resize(v, doses), "data") for n, v in columns.items()})
        name = NEXT_DOSE if kind == UNDECIDED else design.result.name
        decisions = trace_of(program, design.rule.record, table, [], {}, []).decisions
        return f"`{name}` is undecided: {next(one.cause for one in decisions if one.name == name)}"
