"""From draws or a model to named values, and whether their errors could change a decision."""
