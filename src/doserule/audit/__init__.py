"""Opening a trace, and checking it by replay."""

from doserule.audit.verifier import verify
from doserule.records.opening import load_trace
from doserule.records.verification import Verification

__all__ = ["Verification", "load_trace", "verify"]
