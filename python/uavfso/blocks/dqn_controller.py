"""The layer controller as a block."""

from collections.abc import Mapping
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


class dqn_controller(SettableBlock):
    """Reads `env` messages, and publishes a `config` when the link has changed significantly.

    Give it the channel's `environment` and `snr_db`, and it follows the SNR as the channel does.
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
        self.config: dict[str, Any] | None = None
        """The last configuration published."""
        self.message_port_register_out(pmt.intern("config"))
        self.listen("env", self.receive)

    def receive(self, values: Mapping[str, Any]) -> None:
        update = Update.read(values)
        if not update.environment and update.snr_db is None:
            return
        self._point = self._point.moved(update.environment, update.snr_db)
        self._knows_snr |= update.snr_db is not None
        environment = self._point.budget.environment
        layers = self._controller.update(environment, self._point.snr_db)
        if layers is None:
            return
        config: dict[str, Any] = environment.as_dict()
        config["encoder_layers"], config["decoder_layers"] = map(list, layers)
        # An SNR from the scenario's power is only a guess, and must not overrule a decoder's own.
        if self._knows_snr:
            config["snr_db"] = max(self._point.snr_db, -300.0)
        if update.sample is not None:
            config["sample"] = round(update.sample / self._samples_per_chip)
        self.config = config
        self.publish("config", config)
