"""How a rule behaves over whole trials: operating characteristics, and tables of decision paths."""

from doserule.simulation.decision_paths import paths
from doserule.simulation.operating_characteristics import simulate

__all__ = ["paths", "simulate"]
