"""How a rule behaves over whole trials: operating characteristics, and tables of decision paths."""

from doserule.simulation.characteristics import simulate
from doserule.simulation.hypothetical import paths

__all__ = ["paths", "simulate"]
