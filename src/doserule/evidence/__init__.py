"""Files and frames to doses, summaries, draws and trial data.

A pattern that most files never meet is kept as text, since compiling them all would slow every command.
"""

from doserule.evidence.dose_rows import ordered_doses
from doserule.evidence.inline_text import InlineText
from doserule.evidence.join import gather
from doserule.evidence.needs import Needs
from doserule.evidence.probability_checks import check_overdose_order
from doserule.evidence.supplied import Draws, Evidence, Input

__all__ = [
    "Draws",
    "Evidence",
    "InlineText",
    "Input",
    "Needs",
    "check_overdose_order",
    "gather",
    "ordered_doses",
]
