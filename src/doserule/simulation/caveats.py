"""What a reader must know besides the figures: why trials end undecided, and what was taken for granted."""

import numpy as np

from doserule.core.errors import Finding
from doserule.engine.evaluator import Evaluator
from doserule.engine.selection import Decided, decide
from doserule.language.tree import NEXT_DOSE
from doserule.records.characteristics import UndecidedExample
from doserule.rule.conduct import SEVERAL_DOSES, UNDECIDED, UNKNOWN_SIZE
from doserule.rule.unknowns import Unknowns, undecided_cause
from doserule.simulation.design import Design
from doserule.simulation.eligibility import trial_of
from doserule.simulation.steps import UNCLEAR_BACKFILL, Steps, described
from doserule.trial.history import History
from doserule.trial.table import Table

_RESULT = 0


class Caveats:
    """Keeps the first example of each kind, and gives its cause in the words that `run` would use."""

    def __init__(self, design: Design) -> None:
        self._design, self._trial = design, trial_of(design.program)
        self._undecided: dict[int, UndecidedExample] = {}
        self._findings: dict[str, Finding] = {}

    @property
    def undecided(self) -> list[UndecidedExample]:
        return list(self._undecided.values())

    @property
    def findings(self) -> list[Finding]:
        return list(self._findings.values())

    def note(self, history: History, steps: Steps) -> None:
        undecided = np.flatnonzero(steps.result.undecided & ~steps.goes_on)
        stops = steps.stop[undecided]
        kinds, firsts = np.unique(np.where(stops <= UNDECIDED, stops, _RESULT), return_index=True)
        for kind, index in zip(kinds.tolist(), undecided[firsts].tolist(), strict=True):
            if kind not in self._undecided:
                state = history[index : index + 1]
                data, cause = (
                    described(self._design.doses, state),
                    self._cause(kind, state, int(steps.dose[index])),
                )
                self._undecided[kind] = UndecidedExample(data=data, cause=cause)
        if steps.is_ruled_out.any():
            self._note_start()
        if self._trial.backfill and "backfill-undecided" not in self._findings:
            is_unclear = steps.backfill == UNCLEAR_BACKFILL
            if is_unclear.any():
                index = int(is_unclear.argmax())
                self._note_backfill(self._trial.backfill, history[index : index + 1])

    def note_fit(self, fit: Table | None) -> None:
        for finding in fit.findings if fit else ():
            self._findings[finding.message] = finding

    def _note_start(self) -> None:
        start = self._design.doses.named(self._trial.start)
        message = (
            f"before any patient, the rule's limits rule out its start, {start}: "
            "`run` would give no dose, but the trials here start all the same"
        )
        place = self._design.program.source.place(self._trial.start_span)
        self._findings["never-starts"] = Finding("never-starts", message, place)

    def _note_backfill(self, name: str, state: History) -> None:
        message = (
            f"with {described(self._design.doses, state)}, {self._why_no_dose(name, state)}; "
            "in such trials nobody is backfilled"
        )
        place = self._design.program.source.place(self._design.decisions[name].span)
        self._findings["backfill-undecided"] = Finding("backfill-undecided", message, place)

    def _cause(self, kind: int, state: History, dose: int) -> str:
        if kind == SEVERAL_DOSES:
            return f"`{NEXT_DOSE}` gives several doses, so the rule does not say where the next cohort goes"
        if kind == UNKNOWN_SIZE:
            evaluate, _ = self._decided(state)
            size = next(size for size in self._trial.sizes if np.isnan(evaluate.per_dose(size)[dose]))
            return f"the next cohort's size is not known: {Unknowns(evaluate).origin(size, dose)}"
        return self._why_no_dose(NEXT_DOSE if kind == UNDECIDED else self._trial.result, state)

    def _why_no_dose(self, name: str, state: History) -> str:
        evaluate, decided = self._decided(state)
        if not decided[name].outcomes.undecided.any():
            return f"`{name}` gives several doses"
        return (
            f"`{name}` is undecided: {undecided_cause(self._design.decisions[name], decided[name], evaluate)}"
        )

    def _decided(self, state: History) -> tuple[Evaluator, dict[str, Decided]]:
        design = self._design
        evaluate = Evaluator(design.program.source, design.doses, design.columns(state), record=True)
        return evaluate, decide(design.acting_program(state).decisions, evaluate)
