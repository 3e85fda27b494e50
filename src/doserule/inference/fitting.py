"""What the rest of doserule asks of a rule's models."""

from doserule.inference.model_access import can_calculate, is_sampled, lacks_joint_draws, model_of
from doserule.inference.posterior_columns import BatchFit, model_draws, model_tables
from doserule.inference.predictions import Predictive, model_curve, prior_conflict

__all__ = [
    "BatchFit",
    "Predictive",
    "can_calculate",
    "is_sampled",
    "lacks_joint_draws",
    "model_curve",
    "model_draws",
    "model_of",
    "model_tables",
    "prior_conflict",
]
