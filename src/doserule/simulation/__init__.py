"""How a rule behaves over whole trials: the walk, operating characteristics, and decision paths."""
