"""The paper's Figures 6 to 9, and its claims beside our measurements."""

from .run import FIGURES, reproduce

__all__ = ["FIGURES", "reproduce"]
