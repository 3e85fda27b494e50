"""A trace on one screen: outcomes first, then each decision's grid and reasons."""

from doserule.core.words import listed
from doserule.records.decision import Decision
from doserule.records.trace import Trace
from doserule.render import sentences
from doserule.render.grid import Cell, grid
from doserule.render.layout import paragraph, table

_MARKS = {"yes": "yes", "no": "NO", "unknown": "?", "best": "best", "": ""}


def screen(trace: Trace) -> str:
    named = sentences.has_named_decisions(trace)
    blocks = [paragraph(trace.rule.protocol)] if trace.rule.protocol else []
    blocks += [_outcome(trace, decision, named) for decision in trace.decisions]
    for decision in trace.decisions:
        blocks += [paragraph(f"Decision {decision.name}")] * (len(trace.decisions) > 1)
        blocks.append(_grid(trace, decision))
        reasons = [f"{doses}: {reason}" for doses, reason in sentences.reasons(trace, decision)]
        blocks += _section("Why not the others" if decision.doses else "Why not", reasons)
        points = [point for point in decision.tipping_points if point.low or point.high]
        blocks += _section(
            "Tipping points", [f"`{p.text}`: {sentences.tipping(trace, decision, p)}" for p in points]
        )
    evidence = listed([given.name for given in trace.inputs if given.role != "rule"])
    blocks.append(
        paragraph(" ".join([f"Decided by {trace.rule.name}, from {evidence}.", *sentences.notes(trace)]))
    )
    return "\n\n".join(blocks)


def _outcome(trace: Trace, decision: Decision, named: bool) -> str:
    lead, indent = (f"{decision.name}: ", "  ") if named else ("", "")
    headline, *below = sentences.verdict(trace, decision)
    return "\n".join([paragraph(lead + headline, hanging=indent), *(paragraph(s, indent) for s in below)])


def _grid(trace: Trace, decision: Decision) -> str:
    doses, columns = trace.doses, grid(trace, decision)
    names = [
        f"{'>' if label in decision.doses else ' '} {doses.named(i)}" for i, label in enumerate(doses.labels)
    ]
    headings = ["\n  dose", *(f"{column.role}\n{column.heading}" for column in columns)]
    return table(headings, [names, *(_cells(column.cells) for column in columns)])


def _cells(cells: list[Cell]) -> list[str]:
    width = max(len(_MARKS[cell.mark]) for cell in cells)
    return [f"{cell.value} {_MARKS[cell.mark]:{width}}" if width else cell.value for cell in cells]


def _section(title: str, items: list[str]) -> list[str]:
    return ["\n".join([title, *(paragraph(item, "  ", "    ") for item in items)])] if items else []
