"""The one refusal for all the columns that a listing lacks or that nothing explains, with what to paste."""

import re
import shlex
from collections.abc import Sequence

from doserule.core.errors import DoseRuleError, Problem
from doserule.core.words import listed
from doserule.evidence.cell_table import CellTable
from doserule.evidence.cells import is_numeric, quoted, text_of, truth_of
from doserule.evidence.dose_list import brief
from doserule.evidence.headers import spelling
from doserule.evidence.listing.column_roles import Roles, Vocabulary
from doserule.evidence.units import is_unit

SUGGESTS_EVALUABLE = r"(?!.*(non|not|un|in)ev).*(evaluab|evalfl|eval$|evl)"
_SUGGESTS = {
    "evaluable": SUGGESTS_EVALUABLE,
    "backfill": r".*(backfil|bkfl)",
    "followup": r".*follow|fu",
    "group": r"group|study|trial",
    "cohort": r".*cohort",
    "dlt": r"(?!no(dlt|tox)).*(dlt|tox)(?!.*(ev|gr|dy|day|window))",
    "dose": r".*dose(?!.*(no|id|fre?q))|trt(01)?an$",
    "n": r".*(patients|subjects|pts|treated|enrolled|size)",
    "patient": r".*(pat|subj|pt)",
}
_SPLITS_ROWS = r".*(arm|part|study|trial|group|strat|sched|regimen|freq|frq|cycle|visit|param)"
_SHOWN = 20
_LONGEST = 200


def unexplained(
    table: CellTable, roles: Roles, unknown: Sequence[int], missing: Sequence[str], vocabulary: Vocabulary
) -> DoseRuleError:
    """`missing` are names that must be read and have no column."""
    free = [name for name in _SUGGESTS if name in vocabulary.names and name not in roles.found]
    guesses = {}
    for column in unknown[:_SHOWN]:
        header = spelling(table.headers[column][:_LONGEST])
        if suggested := [name for name in free if re.match(_SUGGESTS[name], header)]:
            guesses[column] = suggested[0]
            free.remove(suggested[0])
    problems: list[Problem] = []
    for name in missing:
        if name not in guesses.values() or len(roles.found) < 2:
            problems += table.refusal(f"there is no `{name}` column", _how_to_name(name, table)).problems
    # With so few known headers, this line may be a patient's row.
    if unknown and (len(roles.found) >= 2 or not missing):
        (problem,) = _not_read(table, roles, unknown, guesses, missing).problems
        lacking = [name for name in vocabulary.outcomes if name not in roles.found and name not in missing]
        hints = [f"if one is the rule's `{name}`: --column {name}=HEADER" for name in lacking[:_SHOWN]]
        problems.append(problem._replace(advice="\n".join([*hints, problem.advice])))
    return DoseRuleError(*problems)


def _how_to_name(name: str, table: CellTable) -> str:
    advice = f"name it with --column {name}=HEADER"
    if name == "dose" and table.headers and not table.headers[0]:
        advice += "\nif the unnamed first column holds the doses, add --column dose="
    return advice


def _not_read(
    table: CellTable, roles: Roles, unknown: Sequence[int], guesses: dict[int, str], missing: Sequence[str]
) -> DoseRuleError:
    is_one = len(unknown) == 1
    message = f"{brief([table.title(column) for column in unknown])} {'is' if is_one else 'are'} not read"
    message += ", and could change the dose"
    if guessed := [f"`{name}`" for name in missing if name in guesses.values()]:
        message = f"there is no {listed(guessed, 'or')} column; {message}"
    options = {column: _option(table, column, guesses.get(column)) for column in unknown[:_SHOWN]}
    lines = [line for line in options.values() if line]
    if not lines:
        lines = [
            "to read one under another name: --column NAME=HEADER",
            "to keep some rows: --where HEADER=VALUE",
        ]
    # Pasting must not pool arms or drop a flag unasked, so those are offered only if nothing else is.
    rest = [column for column in unknown if not options.get(column)] or unknown
    headers = " ".join(shlex.quote(roles.labels[column][:_LONGEST]) for column in rest[: 10 * _SHOWN])
    lines.append(f"if {'it does' if len(rest) == 1 else 'these do'} not matter: --ignore {headers}")
    return table.refusal(message, "\n".join(lines))


def _option(table: CellTable, column: int, guess: str | None) -> str:
    """Values are shown only where they cannot identify a patient."""
    header, title = table.headers[column][:_LONGEST], table.title(column)
    cells = list(dict.fromkeys(cell for cell in table.cells(column) if cell is not None))
    if guess:
        return f"if {title} is `{guess}`: --column {shlex.quote(f'{guess}={header}')}"
    if all(is_unit(text_of(cell)) for cell in cells):
        return f"{title} holds {brief([quoted(cell) for cell in cells])}: head a column of units `unit`"
    are_flags = all(truth_of(cell) is not None for cell in cells)
    if are_flags or (re.match(_SPLITS_ROWS, spelling(header)) and len(cells) <= _SHOWN):
        choices = [f"--where {shlex.quote(f'{header}={text_of(cell)[:_LONGEST]}')}" for cell in cells[:4]]
        return f"to keep only some rows: {listed(choices, 'or')}" if len(cells) > 1 else ""
    if all(map(is_numeric, cells)) and "follow" in spelling(header):
        return "`followup` is read only where the rule's model has a `window`"
    return ""
