"""Checking records by replay, and recording what a committee adopted."""

from doserule.audit.adopting import adopt
from doserule.audit.verifier import verify
from doserule.records.opening import load_record, load_trace
from doserule.records.verification import TrialLog, Verification

__all__ = ["TrialLog", "Verification", "adopt", "load_record", "load_trace", "verify"]
