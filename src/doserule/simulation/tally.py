"""Every scenario's finished trials, added up as they end."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from doserule.core.values import Numbers, Values, flagged
from doserule.engine.evaluator import count
from doserule.engine.selection import NO_LABEL
from doserule.language.tree import NEXT_DOSE
from doserule.records.characteristics import (
    AlertShare,
    BandShare,
    Figures,
    NoneShare,
    Scenario,
    SizeShare,
    StopShare,
)
from doserule.rule.conduct import FULL, UNDECIDED, UNKNOWN_SIZE
from doserule.simulation.design import Design
from doserule.simulation.stages import Ended
from doserule.simulation.steps import ALERT_BITS, Steps, stop_reason
from doserule.simulation.true_bands import TrueBands, lies_in
from doserule.trial.history import History

_CELLS_AT_ONCE = 100_000
_SINGLE = (
    *("correct", "overdose_selected", "overdose_patients", "early_stop"),
    *("several", "none", "undecided", "sample_size", "dlts"),
)


class Tally:
    """`truth` has each outcome's probabilities as (scenarios, doses). `trials` is None for exact weights."""

    def __init__(
        self, design: Design, truth: Mapping[str, Numbers], bands: TrueBands, trials: int | None
    ) -> None:
        assert design.trial is not None
        self._design, self._trial, self._truth, self._trials = design, design.trial, truth, trials
        tox, self._bands = truth["dlt"], list(bands.regions)
        self._inside = np.array([lies_in(tox, region).T for region in bands.regions.values()])
        """(bands, doses, scenarios)"""
        self._overdose, self._correct = lies_in(tox, bands.overdose).T, bands.correct(tox).T
        self._next_labels = design.decisions[NEXT_DOSE].labels
        self._result_labels = design.decisions[design.trial.result].labels
        self._stops = [*range(len(self._next_labels)), FULL, UNDECIDED, UNKNOWN_SIZE]
        self._sizes: dict[int, Numbers] = defaultdict(lambda: np.zeros(len(tox)))
        self._alerted: dict[int, Numbers] = defaultdict(lambda: np.zeros(len(tox)))
        self._sums: dict[str, Numbers] = {}
        """Of each measure x, weighted: x, x², and x times the sample size, as (3, values, scenarios)."""

    def add(self, patients: int, history: History, steps: Steps, ended: Ended) -> None:
        scenarios, at_once = len(self._truth["dlt"]), max(256, _CELLS_AT_ONCE // history.doses)
        for bit, weights in ended.alerted.items():
            self._alerted[bit] += weights
        for first in range(0, len(ended.state), at_once):
            part = slice(first, first + at_once)
            scenario, state, weight = ended.scenario[part], ended.state[part], ended.weight[part]
            self._sizes[patients] += np.bincount(scenario, weight, scenarios)
            starts = np.flatnonzero(np.diff(scenario, prepend=-1))
            for name, measure in self._measures(patients, history[state], steps, state, scenario).items():
                weighted = np.atleast_2d(measure) * weight
                total = square = np.add.reduceat(weighted, starts, axis=1)
                if self._trials and measure.dtype != bool:
                    square = np.add.reduceat(weighted * measure, starts, axis=1)
                if name not in self._sums:
                    self._sums[name] = np.zeros((3, len(total), scenarios))
                self._sums[name][..., scenario[starts]] += [total, square, total * patients]

    @property
    def most_patients(self) -> int:
        return max(self._sizes)

    def scenarios(self, names: Sequence[str]) -> list[Scenario]:
        whole = self._sums["trials"][0, 0]
        moments = {name: sums / whole for name, sums in self._sums.items()}
        alerts = np.array([self._alerted[bit] / whole for bit in sorted(self._alerted)]).reshape(
            -1, len(names)
        )
        moments["alerts"] = np.array([alerts] * 3)
        means = {name: mean for name, (mean, _, _) in moments.items()}
        variances = {name: square - mean**2 for name, (mean, square, _) in moments.items()}

        # The share of patients in a band is a ratio of two means: its variance is by the delta method.
        (treated, square, product), (size, size_square, _) = moments["treated"], moments["sample_size"]
        share = means["treated"] = treated / size
        variances["treated"] = (square - 2 * share * product + share**2 * size_square) / size**2

        errors = None
        if self._trials and self._trials > 1:
            errors = {name: np.sqrt(one.clip(0) / (self._trials - 1)) for name, one in variances.items()}
        return [
            Scenario(
                **dict(self._figures(means, at)),
                name=name,
                tox=self._truth["dlt"][at].tolist(),
                true_outcomes={one: self._truth[one][at].tolist() for one in self._design.outcomes},
                correct_doses=[self._design.doses.labels[dose] for dose in flagged(self._correct[:, at])],
                true_bands=[
                    [self._bands[band] for band in flagged(dose)] for dose in self._inside[..., at].T
                ],
                sample_sizes=[
                    SizeShare(patients=patients, share=weights[at] / whole[at])
                    for patients, weights in sorted(self._sizes.items())
                    if weights[at]
                ],
                standard_errors=self._figures(errors, at) if errors else None,
            )
            for at, name in enumerate(names)
        ]

    def _measures(
        self, patients: int, ended: History, steps: Steps, state: Values, scenario: Values
    ) -> dict[str, Values]:
        """Each as (trials,) or (values, trials)."""
        result, columns = steps.result.of(state), ended.data_sets().columns()
        n, dlt, has_none = columns["n"], columns["dlt"], result.label != NO_LABEL
        inside, overdose, correct = (
            flags.take(scenario, axis=-1) for flags in (self._inside, self._overdose, self._correct)
        )
        is_overdose = (result.selected & overdose).any(axis=0)
        is_correct = (result.selected & correct).any(axis=0) & ~is_overdose
        return {
            "trials": np.ones(len(state), bool),  # added up like the rest, so that a certainty is exactly 1
            "correct": np.where(correct.any(axis=0), is_correct, has_none),
            "overdose_selected": is_overdose,
            "overdose_patients": (n * overdose).sum(axis=0),
            "early_stop": has_none & (patients < self._trial.max_patients),
            "selected": result.selected,
            "several": count(result.selected) > 1,
            "none": has_none,
            "none_labels": result.label == np.arange(len(self._result_labels))[:, None],
            "undecided": result.undecided,
            "stops": steps.stop[state] == np.array(self._stops)[:, None],
            "patients": n,
            "dlts_by_dose": dlt,
            "sample_size": n.sum(axis=0),
            "dlts": dlt.sum(axis=0),
            "chosen": (inside & result.selected).any(axis=1),
            "treated": np.einsum("bdt,dt->bt", inside, n),
            **{f"outcome {name}": columns[name] for name in self._design.outcomes},
        }

    def _figures(self, measures: Mapping[str, Numbers], scenario: int) -> Figures:
        of = {name: values[:, scenario].tolist() for name, values in measures.items()}
        labels, codes = self._next_labels, [code for code, bit in ALERT_BITS.items() if bit in self._alerted]
        return Figures(
            **{name: of[name] for name in ("selected", "patients", "dlts_by_dose")},
            **{name: of[name][0] for name in _SINGLE},
            none_labels=[
                NoneShare(label=label, share=share)
                for label, share in zip(self._result_labels, of["none_labels"], strict=True)
            ],
            stops=[
                StopShare(reason=stop_reason(stop), label=labels[stop] if stop >= 0 else None, share=share)
                for stop, share in zip(self._stops, of["stops"], strict=True)
            ],
            bands=[
                BandShare(name=name, selected=chosen, patients=treated)
                for name, chosen, treated in zip(self._bands, of["chosen"], of["treated"], strict=True)
            ],
            outcomes={name: of[f"outcome {name}"] for name in self._design.outcomes},
            alerts=[
                AlertShare(code=code, share=share, waived=code in self._design.program.waivers)
                for code, share in zip(codes, of["alerts"], strict=True)
            ],
        )
