"""One scenario's finished trials, added up as they end."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from doserule.core.intervals import Region
from doserule.core.values import Numbers, Values
from doserule.engine.evaluator import count
from doserule.engine.selection import NO_LABEL
from doserule.records.characteristics import BandShare, Figures, NoneShare, Scenario, SizeShare, StopShare
from doserule.simulation.design import Design
from doserule.simulation.outcome_weights import Weights
from doserule.simulation.stages import Stage
from doserule.simulation.steps import FULL, GOES_ON, UNDECIDED, UNKNOWN_SIZE, stop_reason
from doserule.simulation.true_bands import lies_in

_CELLS_AT_ONCE = 200_000


class Tally:
    def __init__(self, design: Design, name: str, tox: Numbers, bands: Mapping[str, Region]) -> None:
        self._design, self._name, self._tox, self._bands = design, name, tox, list(bands)
        self._inside = np.array([lies_in(tox, region) for region in bands.values()], bool).reshape(
            -1, len(tox)
        )
        self._stops = [*range(len(design.next_dose.labels)), FULL, UNDECIDED, UNKNOWN_SIZE]
        self._sizes: dict[int, float] = defaultdict(float)
        self._sums: dict[str, Numbers] = {}
        """Of each measure x, weighted: x, x², and x times the sample size."""

    def add(self, stage: Stage, weights: Weights) -> None:
        ended = np.flatnonzero(stage.steps.stop[weights.state] != GOES_ON)
        at_once = _CELLS_AT_ONCE // len(self._tox)
        for first in range(0, len(ended), at_once):
            state, weight = (field[ended[first : first + at_once]] for field in weights)
            self._sizes[stage.patients] += weight.sum()
            for name, measure in self._measures(stage, state).items():
                weighted = np.atleast_2d(measure) * weight
                total = weighted.sum(axis=1)
                sums = np.array([total, (weighted * measure).sum(axis=1), total * stage.patients])
                self._sums[name] = self._sums.get(name, 0.0) + sums

    def scenario(self, trials: int | None) -> Scenario:
        whole = sum(self._sizes.values())
        moments = {name: sums / whole for name, sums in self._sums.items()}
        means = {name: mean for name, (mean, _, _) in moments.items()}
        variances = {name: square - mean**2 for name, (mean, square, _) in moments.items()}

        # The share of patients in a band is a ratio of two means: its variance is by the delta method.
        (treated, square, product), (size, size_square, _) = moments["treated"], moments["sample_size"]
        share = means["treated"] = treated / size
        variances["treated"] = (square - 2 * share * product + share**2 * size_square) / size**2

        errors = None
        if trials and trials > 1:
            errors = self._figures({n: np.sqrt(v.clip(0) / (trials - 1)) for n, v in variances.items()})
        return Scenario(
            **dict(self._figures(means)),
            name=self._name,
            tox=self._tox.tolist(),
            true_bands=[[self._bands[i] for i in np.flatnonzero(dose)] for dose in self._inside.T],
            sample_sizes=[SizeShare(patients=n, share=weight / whole) for n, weight in self._sizes.items()],
            standard_errors=errors,
        )

    def _measures(self, stage: Stage, state: Values) -> dict[str, Values]:
        """Each as (states,) or (values, states)."""
        design, states, result = self._design, stage.states[state], stage.steps.result.of(state)
        n, dlt = (design.layout.counts(states, name).T.astype(np.float64, order="C") for name in ("n", "dlt"))
        inside = self._inside.astype(np.float64)
        return {
            "selected": result.selected,
            "several": count(result.selected) > 1,
            "none": result.label != NO_LABEL,
            "none_labels": result.label == np.arange(len(design.result.labels))[:, None],
            "undecided": result.undecided,
            "stops": stage.steps.stop[state] == np.array(self._stops)[:, None],
            "patients": n,
            "dlts_by_dose": dlt,
            "sample_size": n.sum(axis=0),
            "dlts": dlt.sum(axis=0),
            "chosen": inside @ result.selected > 0,
            "treated": inside @ n,
        }

    def _figures(self, measures: Mapping[str, Numbers]) -> Figures:
        of = {name: values.tolist() for name, values in measures.items()}
        labels = self._design.next_dose.labels
        return Figures(
            **{name: of[name] for name in ("selected", "patients", "dlts_by_dose")},
            **{name: of[name][0] for name in ("several", "none", "undecided", "sample_size", "dlts")},
            none_labels=[
                NoneShare(label=label, share=share)
                for label, share in zip(self._design.result.labels, of["none_labels"], strict=True)
            ],
            stops=[
                StopShare(reason=stop_reason(stop), label=labels[stop] if stop >= 0 else None, share=share)
                for stop, share in zip(self._stops, of["stops"], strict=True)
            ],
            bands=[
                BandShare(name=name, selected=chosen, patients=treated)
                for name, chosen, treated in zip(self._bands, of["chosen"], of["treated"], strict=True)
            ],
        )
