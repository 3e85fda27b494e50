"""`python -m benchmarks [goals | features | goals.batch | features.draws | …]` prints Markdown tables."""

import compileall
import os
import platform
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import doserule
from benchmarks import features, goals, joint_models, large_rules, listings, simulation, walks, whole_trial

# As pip does for an installed package, and has done for the peers.
compileall.compile_dir(Path(doserule.__file__).parent, quiet=1)

libraries = ", ".join(
    f"{name} {version(name)}" for name in ("numpy", "lark", "pydantic", "zen-engine", "cel-python")
)
print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, {libraries}")
TABLES = {
    "goals": (
        goals.HEADER,
        (*goals.PARTS, *large_rules.PARTS, joint_models.sampled_fits, *simulation.PARTS, *walks.PARTS),
    ),
    "features": (features.HEADER, features.PARTS),
    "whole_trial": (whole_trial.HEADER, whole_trial.PARTS),
    "listings": (listings.HEADER, listings.PARTS),
}
for name, (header, every_part) in TABLES.items():
    parts = [
        part for part in every_part if not sys.argv[1:] or {name, f"{name}.{part.__name__}"} & {*sys.argv}
    ]
    if parts:
        print(f"\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for part in parts:
        with tempfile.TemporaryDirectory() as folder:
            for cells in part(Path(folder)):
                print(f"| {' | '.join(cells)} |", flush=True)
