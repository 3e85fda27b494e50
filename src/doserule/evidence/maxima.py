"""Sizes past which evidence is refused. Each is far above real use."""

from doserule.core.errors import Place, refusal

TABLE_BYTES = 20_000_000
"""A summary, trial data or scenarios; and any workbook."""
TABLE_ROWS = 100_000
ROW_PATIENTS = 1_000_000_000
COHORTS = 2_000
"""Past this, trial data has no order."""
PENDING = 10_000
COLUMNS = 100_000
TEXT_CHARACTERS = 1_000
DOSE_CHARACTERS = 200
TABLE_CELLS = 5_000_000
"""In a sheet, or in a packed file that does not hold draws."""
UNPACKED_BYTES = 200_000_000
"""Of the same."""
SAMPLE_ROWS = 20
"""Rows that are looked at to learn a table's layout."""
LINES_ABOVE_HEADER = 200
LINE_BYTES = 4_000_000
DRAWS_BYTES = 20_000_000_000
"""A text file of draws, which is read in blocks."""
WHOLE_FILE_BYTES = 2_000_000_000
"""Any other file of draws, which is read whole."""
DRAW_VALUES = 500_000_000
"""Draws × doses × variables."""
CHAINS = 10_000
DOSE_SPELLINGS = 5_000
"""Distinct cells in the dose column of long draws."""
UTF16_BYTES = 500_000_000


def unpacked_bytes(role: str) -> int:
    return WHOLE_FILE_BYTES if role == "draws" else UNPACKED_BYTES


def values(role: str) -> int:
    return DRAW_VALUES if role == "draws" else TABLE_CELLS


def refuse_past(size: int, limit: int, what: str, file: str) -> None:
    if size > limit:
        message = f"there are more {what} than the limit of {limit:,}"
        raise refusal(message, Place(file), "save only what the rule needs")
