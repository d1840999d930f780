"""Frozen groups of settings that check themselves; each is one table of a scenario file."""

import dataclasses
import reprlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

from .. import checks

Check = Callable[[str, Any], Any]


def setting(default: Any, check: Check) -> Any:
    return dataclasses.field(default=default, metadata={"check": check})


def number(default: float | None, low: float, high: float) -> Any:
    return setting(default, partial(checks.number, low=low, high=high))


def choice(*options: str) -> Any:
    return setting(options[0], partial(checks.choice, options=options))


def check_pair(name: str, value: Any, low: float, high: float) -> tuple[float, float]:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError(f"{name} must be a list of two numbers, not {reprlib.repr(value)}")
    return checks.number(name, value[0], low, high), checks.number(name, value[1], low, high)


def pair(default: float, low: float, high: float) -> Any:
    return setting((default, default), partial(check_pair, low=low, high=high))


def check_switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{name} must be true or false, not {reprlib.repr(value)}")
    return value


@dataclasses.dataclass(frozen=True)
class Settings:
    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is not field.default:
                object.__setattr__(self, field.name, field.metadata["check"](field.name, value))

    def updated(self, table: Mapping[str, Any]) -> Self:
        known = [field.name for field in dataclasses.fields(self)]
        for key in table:
            if key not in known:
                raise ValueError(f"unknown key {reprlib.repr(key)}; expected {', '.join(known)}")
        return dataclasses.replace(self, **table)

    def as_dict(self) -> dict[str, Any]:
        """What is unset or infinite is left out, so that the result is valid JSON."""
        values = dataclasses.asdict(self).items()
        return {key: value for key, value in values if value not in (None, float("inf"))}
