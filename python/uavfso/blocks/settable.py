"""The setters behind GNU Radio Companion's live callbacks."""

from collections.abc import Mapping
from typing import Any

from .base import Block


class SettableBlock(Block):
    """Each setter does what the same key would do in a message."""

    def receive(self, values: Mapping[str, Any]) -> None:
        raise NotImplementedError

    def set_environment(self, environment: Mapping[str, Any]) -> None:
        self.guarded(self.receive, environment)

    def set_snr_db(self, snr_db: float | None) -> None:
        self.guarded(self.receive, {"snr_db": snr_db})

    # GRC rewrites any name in a callback that is also a variable's, even a dict key.
    def set_distance_m(self, value: float | None) -> None:
        self.set_environment({"distance_m": value})

    def set_visibility_m(self, value: float | None) -> None:
        self.set_environment({"visibility_m": value})

    def set_cn2(self, value: float | None) -> None:
        self.set_environment({"cn2": value})

    def set_sigma_s_m(self, value: float | None) -> None:
        self.set_environment({"sigma_s_m": value})

    def set_sigma_a_rad(self, value: float | None) -> None:
        self.set_environment({"sigma_a_rad": value})
