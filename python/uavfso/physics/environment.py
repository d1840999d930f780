"""The five parameters that describe a link's surroundings, in SI units."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .. import checks

LIMITS = {
    "distance_m": (0.01, 1e8),
    "visibility_m": (0.1, 1e9),
    "cn2": (0.0, 1e-9),
    "sigma_s_m": (0.0, 1e4),
    "sigma_a_rad": (0.0, 3.2),
}
PARAMETERS = tuple(LIMITS)


def check_parameters(values: Mapping[str, Any]) -> dict[str, float]:
    """Any of the five parameters, as floats. One given as None counts as missing."""
    if not isinstance(values, Mapping):
        raise ValueError(f"an environment must be a dict of parameters, not {reprlib.repr(values)}")
    for name in values:
        if name not in LIMITS:
            raise ValueError(
                f"unknown key {reprlib.repr(name)}; an environment has {', '.join(PARAMETERS)}"
            )
    return {
        name: checks.number(name, value, *LIMITS[name])
        for name, value in values.items()
        if value is not None
    }


@dataclass(frozen=True)
class Environment:
    distance_m: float
    visibility_m: float
    cn2: float
    """Refractive-index structure parameter, m^(-2/3)."""
    sigma_s_m: float
    """Pointing jitter at the receiver, per axis."""
    sigma_a_rad: float
    """Angle-of-arrival jitter, per axis."""

    def updated(self, values: "Changes") -> "Environment":
        if values is None:
            return self
        changes = values.as_dict() if isinstance(values, Environment) else values
        return Environment(**(self.as_dict() | check_parameters(changes)))

    def as_dict(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in PARAMETERS}


Changes = Mapping[str, Any] | Environment | None
