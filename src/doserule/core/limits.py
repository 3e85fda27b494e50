"""Sizes past which input is refused. Each is far above real use."""

RULE_BYTES = 200_000
NESTING = 100
"""Levels in one expression, counted through the definitions that it uses."""
DECISIONS = 100
DOSES = 1_000
PATIENTS = 1_000
"""In one simulated trial."""
PROBLEMS_SHOWN = 50
PENDING_WAYS = 2_000
"""In which pending patients can turn out, where a rule is run on each."""
