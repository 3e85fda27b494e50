"""`python tests/simulation/fuzz_simulation.py SECONDS`: random designs, simulated and taken through `run`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from fuzzing import fuzz
from random_designs import check_design, random_design

if __name__ == "__main__":
    fuzz(random_design, check_design)
