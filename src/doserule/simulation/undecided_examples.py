"""Why a trial ended undecided, in the words that `run` would use."""

import numpy as np

from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import decide
from doserule.language.tree import NEXT_DOSE
from doserule.records.characteristics import UndecidedExample
from doserule.rule.conduct import SEVERAL_DOSES, UNDECIDED, UNKNOWN_SIZE
from doserule.rule.unknowns import Unknowns, undecided_cause
from doserule.simulation.design import Design
from doserule.simulation.steps import Steps, described
from doserule.trial.history import History

_RESULT = 0


class UndecidedExamples:
    """Keeps the first example of each kind: the next dose, the cohort size and the result."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._examples: dict[int, UndecidedExample] = {}

    @property
    def examples(self) -> list[UndecidedExample]:
        return list(self._examples.values())

    def note(self, history: History, steps: Steps) -> None:
        undecided = np.flatnonzero(steps.result.undecided & ~steps.goes_on)
        stops = steps.stop[undecided]
        kinds, firsts = np.unique(np.where(stops <= UNDECIDED, stops, _RESULT), return_index=True)
        for kind, index in zip(kinds.tolist(), undecided[firsts].tolist(), strict=True):
            if kind not in self._examples:
                state = history[index : index + 1]
                cause = self._cause(kind, state, int(steps.dose[index]))
                self._examples[kind] = UndecidedExample(
                    data=described(self._design.doses, state), cause=cause
                )

    def _cause(self, kind: int, state: History, dose: int) -> str:
        design, trial = self._design, self._design.trial
        assert trial is not None
        if kind == SEVERAL_DOSES:
            return f"`{NEXT_DOSE}` gives several doses, so the rule does not say where the next cohort goes"
        evaluate = Evaluator(design.program.source, design.doses, design.columns(state), record=True)
        decided = decide(design.program.decisions, evaluate)
        if kind == UNKNOWN_SIZE:
            size = next(size for size in trial.sizes if np.isnan(evaluate.per_dose(size)[dose]))
            return f"the next cohort's size is not known: {Unknowns(evaluate).origin(size, dose)}"
        name = NEXT_DOSE if kind == UNDECIDED else trial.result
        return f"`{name}` is undecided: {undecided_cause(design.decisions[name], decided[name], evaluate)}"
