"""What a run read, and what it passed over, in sentences."""

from doserule.core.numbers import show
from doserule.core.words import counted, listed
from doserule.records.trace import Trace
from doserule.records.trial_record import TrialRecord
from doserule.render.sentences import dose_list

_ORDER_NOTES = {
    "row": "The doses were taken in the order of the table's rows.",
    "label number": "The doses were ordered by the number in their labels.",
}


def patients_read(trace: Trace) -> str:
    """`12 patients counted, 2 with a DLT; 1 pending; 1 not evaluable.`, or nothing without trial data."""
    if (trial := trace.trial) is None:
        return ""
    n, dlt = sum(one.n for one in trial.cohorts), sum(one.dlt for one in trial.cohorts)
    parts = [f"{counted(n, 'patient')} counted, {dlt:,} with a DLT" if n else "No patient counted"]
    others = {
        "pending": sum(one.pending for one in trial.cohorts),
        "not evaluable": sum(one.not_evaluable for one in trial.cohorts),
    }
    parts += [f"{count:,} {kind}" for kind, count in others.items() if count]
    if trace.options.where:
        kept = [f"{header} = {listed(values, 'or')}" for header, values in trace.options.where.items()]
        parts.append(f"{trial.left_out:,} left out, keeping only {listed(kept)}")
    if trial.borrowed:
        parts.append(_borrowed(trial))
    return "; ".join(parts) + "."


def _borrowed(trial: TrialRecord) -> str:
    groups = [f'"{group}"' for group in dict.fromkeys(one.group for one in trial.borrowed)]
    return f"{sum(one.n + len(one.followup) for one in trial.borrowed):,} borrowed from {listed(groups)}"


def notes(trace: Trace) -> list[str]:
    """What else a reader should know of how the evidence was taken."""
    found = []
    if trace.trial and trace.trial.sheet:
        found.append(f'Read the sheet "{trace.trial.sheet}".')
    if trace.trial and trace.trial.passed_over:
        found.append(f"Columns passed over: {', '.join(trace.trial.passed_over)}.")
    if trace.trial and trace.trial.skipped_lines:
        found.append(
            f"Lines passed over as titles or notes: {', '.join(map(str, trace.trial.skipped_lines))}."
        )
    if added := [show(amount) for amount in trace.options.add_doses]:
        found.append(f"Added to the rule's doses: {dose_list(trace.doses, added, ranges=False)}.")
    if trace.dose_order in _ORDER_NOTES:
        found.append(_ORDER_NOTES[trace.dose_order])
    if supplied := [f"`{c.name}`" for c in trace.columns if c.origin == "summary" and c.definition]:
        found.append(
            f"The summary supplied {listed(supplied)}, "
            "so the rule's boundaries could not be checked against draws."
        )
    if dropped := sum(given.warmup_dropped for given in trace.inputs):
        found.append(f"Dropped {counted(dropped, 'warm-up row')}.")
    return found
