"""The doses, the trial's history, the columns derived from it, and the table that a rule decides on."""
