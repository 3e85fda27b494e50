"""Sizes past which evidence is refused. Each is far above real use."""

TABLE_BYTES = 20_000_000
"""A summary, trial data or scenarios; and any workbook."""
TABLE_ROWS = 100_000
COLUMNS = 100_000
TEXT_CHARACTERS = 1_000
DOSE_CHARACTERS = 200
SHEET_CELLS = 5_000_000
WORKBOOK_BYTES = 200_000_000
"""Unpacked."""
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
