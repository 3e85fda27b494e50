"""Summaries, draws and trial data, joined on dose."""

from collections.abc import Mapping
from typing import Any

from doserule.core.errors import Finding, refusal
from doserule.evidence.dose_list import STATE_DOSES, DoseList
from doserule.evidence.headers import Mappings
from doserule.evidence.needs import Needs
from doserule.evidence.summary import Summary
from doserule.evidence.supplied import Evidence, Input
from doserule.evidence.trial_data import TrialData
from doserule.trial.table import Column


def gather(
    needs: Needs,
    *,
    summary: Any = None,
    draws: Any = None,
    data: Any = None,
    columns: Mapping[str, str] | None = None,
    progress: bool = False,
) -> Evidence:
    """Read and check the evidence. A column that no input has is left out, for the rule to report."""
    mappings, doses = Mappings(columns), DoseList(needs.doses)
    inputs: list[Input] = []
    findings: list[Finding] = []
    values: dict[str, Column] = {}
    supplied = None if summary is None else Summary(summary, needs, mappings, doses)
    trial = None if data is None else TrialData(data, mappings)
    sample = None
    if draws is not None:
        from doserule.evidence.draws.read import read_draws

        sample, inputs, findings = read_draws(draws, needs.variables, mappings, doses, progress)
    mappings.refuse_unmet()
    # Data may omit doses, so it names them only if nothing else has.
    if trial:
        trial.locate(doses)
    if doses.doses is None:
        if sample:
            message = "parameter draws do not say which doses to decide among"
            raise refusal(message, None, STATE_DOSES)
        raise refusal("there is no evidence to decide on", None, "give --summary, --draws or --data")
    if supplied:
        if not sample:
            supplied.refuse_other_intervals()
        values = supplied.columns(doses.doses)
        inputs, findings = [supplied.table.input, *inputs], [*supplied.table.findings, *findings]
    if trial:
        counts = trial.columns(len(doses.doses.labels), needs.columns)
        for name in counts:
            if supplied and name in values:
                message = (
                    f"two sources for `{name}`: {supplied.table.input.name} and {trial.table.input.name}"
                )
                raise supplied.table.refusal(
                    message, "remove the column from the summary, or leave out the data"
                )
        values |= counts
        inputs, findings = [*inputs, trial.table.input], [*findings, *trial.table.findings]
    headers = tuple(filter(None, supplied.table.headers)) if supplied else ()
    return Evidence(doses.doses, values, sample, tuple(inputs), headers, tuple(findings))
