"""Checks on a linked Senka image that the core is confined (G1) and keeps its control flow (G2).

docs/verifier.md gives the rules, and why they are enough.
"""

from .image import ImageError
from .report import Report, Rule, Violation
from .verifier import verify

__all__ = ["ImageError", "Report", "Rule", "Violation", "verify"]
