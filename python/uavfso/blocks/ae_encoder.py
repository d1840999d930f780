"""The transmitting end of a modem."""

import numpy as np
import pmt

from ..files import PathLike
from ..modems import load_modem
from ..modems.base import Modem
from ..physics.environment import Changes
from ..physics.scenario import ScenarioLike
from .modem_end import PADDING_KEY, ModemEnd


class ae_encoder(ModemEnd):
    """Bits, one a byte, to chips in [0, 1]. `config` messages set layers and environment.

    `model` is any modem: a name, a model file or a `Modem`. A stream's last block is filled with
    zeros and tagged `padding_bits`, so that the decoder can drop them.
    """

    def __init__(
        self,
        model: PathLike | Modem = "default",
        scenario: ScenarioLike = "paper",
        environment: Changes = None,
        snr_db: float | None = None,
        *,
        engine: str = "auto",
    ) -> None:
        modem = load_modem(model, engine)
        super().__init__("encoder", modem, scenario, environment, snr_db, [np.uint8], np.float32)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        size = self.modem.block_bits
        is_tail = 0 < len(inputs[0]) < size and self.has_ended(inputs[0])
        blocks = self.next_blocks(1 if is_tail else len(inputs[0]) // size, outputs[0])
        if not blocks:
            return 0
        bits = inputs[0][: blocks * size] & 1
        consumed = len(bits)
        if is_tail:
            padding = pmt.from_long(size - consumed)
            self.add_item_tag(0, self.nitems_written(0), PADDING_KEY, padding)
            bits = np.pad(bits, (0, size - consumed))
        chips = self.modem.encode(bits.reshape(blocks, size), self.knowledge())
        outputs[0][: chips.size] = chips.ravel()
        return self.advance(consumed, chips.size, blocks, self.get_tags_in_window(0, 0, consumed))
