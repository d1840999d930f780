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
