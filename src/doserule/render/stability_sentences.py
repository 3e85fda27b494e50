"""Whether computing error could change a decision, in sentences."""

from doserule.core.numbers import show
from doserule.core.words import listed
from doserule.records.decision import Decision
from doserule.records.trace import Trace
from doserule.render import figures
from doserule.render.sentences import dose_list, outcome_name, stop_labels

_MOST_ALTERNATIVES = 3


def stability(trace: Trace, decision: Decision) -> str:
    check, doses = decision.stability_check, trace.doses
    changed = sum(alternative.share for alternative in check.alternatives)
    if decision.stability == "unknown":
        names = listed([f"`{name}`" for name in check.errors_unknown])
        supplied = any(c.origin == "summary" and c.name in check.errors_unknown for c in trace.columns)
        reason = "the summary does not give it" if supplied else "there are too few draws to tell"
        return f"Numerical stability is unknown: it depends on the computing error of {names}, and {reason}."
    if decision.stability == "stable":
        if not check.tables:
            return "Numerically stable: it rests on no estimate."
        if changed:
            often = figures.percent(changed)
            return f"Numerically stable: another outcome in {often} of {check.tables:,} reruns."
        return f"Numerically stable: the same outcome in all {check.tables:,} reruns."
    parts = []
    if check.responsible:
        stops = stop_labels(decision)
        others = [
            f"{outcome_name(doses, one, stops)} in {figures.percent(one.share)}" for one in check.alternatives
        ]
        if len(others) > _MOST_ALTERNATIVES:
            others[_MOST_ALTERNATIVES:] = ["other outcomes less often"]
        place = f" at {dose_list(doses, check.responsible_doses)}" if check.responsible_doses else ""
        parts += [
            f"Of {check.tables:,} reruns within computing error, the rule gave {listed(others)}.",
            f"The close call is `{check.responsible}`{place}.",
            _remedy(trace, decision),
        ]
    if check.distrusted:
        names = listed([f"`{name}`" for name in check.distrusted])
        parts.append(f"The draws behind {names} cannot be relied on: see the findings.")
    if parts:
        return " ".join(parts)
    if changed:
        return f"Computing error changed the outcome in {figures.percent(changed)} of reruns."
    return "A new fit of the model gives another outcome."


def _remedy(trace: Trace, decision: Decision) -> str:
    check = decision.stability_check
    if check.draws_needed:
        assumed = "" if trace.table[0].ess else ", if they are independent"
        return f"About {check.draws_needed:,.0f} draws would settle it{assumed}."
    if check.times_more_draws:
        return f"About {show(check.times_more_draws)} times as many draws would settle it."
    if trace.table[0].mcse:
        return "No number of draws would settle it, if the estimates stay where they are."
    return "It is closer than the calculation can resolve."
