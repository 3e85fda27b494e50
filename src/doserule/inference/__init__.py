"""From draws, or from a model and trial data, to posterior quantities with their errors."""
