"""Thin adapters between the GNU Radio scheduler and the array code."""
