"""Checks on the values that users give, with messages that name the argument."""

import math
import numbers
import reprlib
import secrets
from collections.abc import Collection


def number(
    name: str, value: object, low: float = -math.inf, high: float = math.inf, unit: str = ""
) -> float:
    """Return `value` as a float in [low, high]. NaN, booleans and text are refused."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        try:
            if low <= float(value) <= high:
                return float(value)
        except OverflowError:
            pass
    expected = f"a number from {low:g} to {high:g} {unit}".rstrip()
    raise ValueError(f"{name} must be {expected}, not {reprlib.repr(value)}")


def integer(name: str, value: object, low: int, high: int) -> int:
    """Return `value` as an int in [low, high]. Whole floats such as 1e6 are accepted."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        if low <= int(value) <= high:
            return int(value)
    raise ValueError(
        f"{name} must be a whole number from {low} to {high}, not {reprlib.repr(value)}"
    )


def choice(name: str, value: object, options: Collection[str]) -> str:
    if isinstance(value, str) and value in options:
        return value
    raise ValueError(f"{name} must be one of {', '.join(options)}, not {reprlib.repr(value)}")


def seed_or_fresh(seed: object) -> int:
    """0 is an ordinary seed; None asks for a new one."""
    return secrets.randbits(63) if seed is None else integer("seed", seed, 0, 2**64 - 1)


def snr_db(value: object) -> float:
    """An SNR in dB; infinity means no noise."""
    return math.inf if value == math.inf else number("snr_db", value, -1e12, 1e12, "dB (or inf)")
