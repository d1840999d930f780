"""The layer controller as a block."""

from collections.abc import Mapping, Sequence
from typing import Any

import pmt

from .. import checks
from ..files import PathLike
from ..modems.learned.controller import Controller
from ..physics.environment import Changes
from ..physics.operating_point import OperatingPoint
from ..physics.scenario import ScenarioLike
from .messages import Update
from .settable import SettableBlock

_LONG_BACKLOG = 100


class dqn_controller(SettableBlock):
    """Reads `env` messages, and publishes a `config` when the link has changed significantly.

    Give it the channel's `environment` and `snr_db`, and it follows the SNR as the channel does,
    starting with a first `config` for them.
    Other keywords (`target_ber`, `min_layers`, `max_layers`, `hysteresis`) are `Controller`'s.
    """

    def __init__(
        self,
        model: PathLike = "default",
        scenario: ScenarioLike = "paper",
        environment: Changes = None,
        snr_db: float | None = None,
        *,
        samples_per_chip: float = 1,
        **options: Any,
    ) -> None:
        point = OperatingPoint.start(scenario, environment, snr_db)
        controller = Controller(model, point.budget.scenario, **options)
        samples_per_chip = checks.number("samples_per_chip", samples_per_chip, 1, 1e6)
        super().__init__("uavfso_dqn_controller")
        self._point, self._controller = point, controller
        self._samples_per_chip = samples_per_chip
        self._knows_snr = snr_db is not None
        self._opening: dict[str, Any] | None = None
        if environment is not None or snr_db is not None:
            self._opening = self._config(controller.choose(point.budget.environment, point.snr_db))
        self.message_port_register_out(pmt.intern("config"))
        self.listen("env", self.receive)

    def start(self) -> bool:
        with self._lock:
            if self._opening:
                self.publish("config", self._opening)
            self._opening = None
        return super().start()

    def receive(self, values: Mapping[str, Any]) -> None:
        update = Update.read(values)
        if not update.environment and update.snr_db is None:
            return
        self._point = self._point.moved(update.environment, update.snr_db)
        self._knows_snr |= update.snr_db is not None
        if update.sample is None and self.backlog("env") > _LONG_BACKLOG:
            return  # a choice made now would be out of date before anyone read it
        layers = self._controller.update(self._point.budget.environment, self._point.snr_db)
        if layers is None:
            return
        config = self._config(layers)
        if update.sample is not None:
            config["sample"] = round(update.sample / self._samples_per_chip)
        elif not self._running:
            self._opening = config
        self.publish("config", config)

    def _config(self, layers: Sequence[Sequence[int]]) -> dict[str, Any]:
        config: dict[str, Any] = self._point.budget.environment.as_dict()
        config["encoder_layers"], config["decoder_layers"] = map(list, layers)
        # An SNR from the scenario's power is only a guess, and must not overrule a decoder's own.
        if self._knows_snr:
            config["snr_db"] = self._point.snr_db
        return config
