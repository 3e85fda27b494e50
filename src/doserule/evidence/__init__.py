"""Files and frames to doses, summaries, draws and trial data."""

from doserule.evidence.checks import check_overdose_order
from doserule.evidence.gathered import Draws, Evidence, Input, Needs
from doserule.evidence.join import gather
from doserule.evidence.scenarios import Scenarios, read_scenarios

__all__ = [
    "Draws",
    "Evidence",
    "Input",
    "Needs",
    "Scenarios",
    "check_overdose_order",
    "gather",
    "read_scenarios",
]
