"""What the encoder and decoder blocks share: configuration, whole blocks and tags."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ..modems.base import Knowledge, Modem
from ..physics.environment import Changes
from ..physics.operating_point import OperatingPoint
from ..physics.scenario import ScenarioLike
from .messages import Update, to_pmt
from .schedule import Schedule
from .settable import SettableBlock

PADDING_KEY = pmt.intern("padding_bits")
BATCH_CHIPS = 1 << 17


class ModemEnd(SettableBlock):
    """`end` is "encoder" or "decoder". A change applies, and is tagged, at a block boundary."""

    def __init__(
        self,
        end: str,
        modem: Modem,
        scenario: ScenarioLike,
        environment: Changes,
        snr_db: float | None,
        in_sig: Sequence[Any],
        out_type: Any,
    ) -> None:
        point = OperatingPoint.start(scenario, environment, snr_db)
        sizes = modem.block_bits, modem.block_chips
        block_in, block_out = sizes if end == "encoder" else sizes[::-1]
        batch = max(1, BATCH_CHIPS // modem.block_chips) * block_out
        super().__init__(f"uavfso_ae_{end}", in_sig, [out_type], batch, multiple=block_out)
        self.modem = modem
        self._end, self._block_in, self._block_out = end, block_in, block_out
        self._point = point
        self._knows_snr = snr_db is not None
        self._depth: int = getattr(modem, f"{end}_depth")
        self.layers = tuple(range(self._depth))
        self._schedule = Schedule()
        self._chips_done = 0
        self._changed = False
        self.set_relative_rate(block_out, block_in)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.listen("config", self.receive)

    def set_layers(self, layers: Sequence[int] | None) -> None:
        """None means all of them."""
        layers = list(range(self._depth)) if layers is None else layers
        self.guarded(self.receive, {f"{self._end}_layers": layers})

    def receive(self, values: Mapping[str, Any]) -> None:
        update = Update.read(values, with_layers=True)
        layers = update.layers.get(f"{self._end}_layers", ())
        if layers and layers[-1] >= self._depth:
            raise ValueError(
                f"{self._end}_layers names layer {layers[-1]}, "
                f"but this {self._end} has {self._depth} layers"
            )
        if update.sample is None:
            self._apply(update)
        else:
            self._schedule.add(update)

    def _apply(self, update: Update) -> None:
        self._point = self._point.moved(update.environment, update.snr_db)
        self.layers = update.layers.get(f"{self._end}_layers", self.layers)
        self._changed = True

    def knowledge(self) -> Knowledge:
        point = self._point
        layers: dict[str, Any] = {f"{self._end}_layers": self.layers}
        return Knowledge(
            point.budget.scenario,
            point.budget.environment,
            # Built with no SNR, it cannot know the samples' scale, whatever it is told later.
            noise_sigma=point.noise_sigma if self._knows_snr else None,
            mean_gain=point.mean_gain,
            **layers,
        )

    def forecast(self, wanted: int, inputs: int) -> list[int]:
        return [self._block_in if self.items_left(port) is None else 1 for port in range(inputs)]

    def next_blocks(self, available: int, output: np.ndarray) -> int:
        """Applies what is due, and says how many blocks may pass before anything else is."""
        for update in self._schedule.due(self._chips_done):
            self._apply(update)
        blocks = min(available, len(output) // self._block_out)
        if blocks and self._changed:
            state: dict[str, Any] = {f"{self._end}_layers": list(self.layers)}
            state |= self._point.budget.environment.as_dict()
            self.add_item_tag(0, self.nitems_written(0), pmt.intern("config"), to_pmt(state))
            self._changed = False
        size = self.modem.block_chips
        return -(-self._schedule.free_run(self._chips_done, blocks * size) // size)

    def advance(self, consumed: int, produced: int, blocks: int, tags: Sequence[Any]) -> int:
        """Moves `tags` across the rate change. Rounding opposite ways makes a round trip exact."""
        for tag in tags:
            scaled = (tag.offset - self.nitems_read(0)) * self._block_out
            if self._end == "decoder":
                scaled += self._block_in - 1
            offset = self.nitems_written(0) + min(scaled // self._block_in, produced - 1)
            self.add_item_tag(0, offset, tag.key, tag.value, tag.srcid)
        self._chips_done += blocks * self.modem.block_chips
        self.consume_each(consumed)
        return produced
