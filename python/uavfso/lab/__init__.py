"""BER sweeps with honest intervals, and their reports."""

from .point import Result
from .report import save_results
from .sweep import SweepInterrupted, ber_sweep

__all__ = ["Result", "SweepInterrupted", "ber_sweep", "save_results"]
