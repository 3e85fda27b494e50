"""What `prior` gives: the model before any patient of the trial."""

from doserule.records.base import Record, Result
from doserule.records.characteristics import SourceFile
from doserule.records.curve import Curve, CurvePoint
from doserule.records.tidy import Columns, tidy
from doserule.records.trace import DrugAmounts, Finding, Plugin, RuleFile
from doserule.trial.doses import Doses, Drug, Order


class FittedGuess(Record):
    dose: str
    quantile: float
    guess: float
    fitted: float


class GuessFit(Record):
    file: SourceFile
    statement: str
    """The `model` statement to paste into the rule."""
    guesses: list[FittedGuess]


class Start(Record):
    dose: str
    stated: bool
    """By `trial`. Otherwise this is the lowest dose."""
    admissible: bool | None
    """None if the rule has no limit on toxicity that the model can settle."""
    close: bool
    """Computing error could change that."""


class Prior(Result):
    versions: dict[str, str]
    plugins: list[Plugin]
    rule: RuleFile
    model: str
    """In English. After guesses, this and all that follows are of the fitted prior."""
    unit: str | None
    dose_order: Order
    drugs: list[DrugAmounts]
    curve: Curve
    medians: list[float]
    is_sampled: bool
    ruled_out: dict[str, str]
    """For each dose that is not admissible, the limit that it fails."""
    start: Start
    data_file: SourceFile | None
    borrowed: int
    """The patients of other groups, after whom this is the prior."""
    fit: GuessFit | None
    findings: list[Finding]

    @property
    def doses(self) -> Doses:
        drugs = tuple(Drug(drug.name, tuple(drug.amounts), drug.unit) for drug in self.drugs)
        return Doses(tuple(point.dose for point in self.curve.points), self.unit, self.dose_order, drugs)

    def tables(self) -> dict[str, Columns]:
        """`table` (a row for each dose), `guesses` and `findings`."""
        rows = [
            {**dict(point), "median": median, "ruled_out": self.ruled_out.get(point.dose)}
            for point, median in zip(self.curve.points, self.medians, strict=True)
        ]
        guesses = self.fit.guesses if self.fit else []
        return {
            "table": tidy([*CurvePoint.model_fields, "median", "ruled_out"], rows),
            "guesses": tidy(FittedGuess.model_fields, [dict(guess) for guess in guesses]),
            "findings": tidy(Finding.model_fields, [dict(finding) for finding in self.findings]),
        }
