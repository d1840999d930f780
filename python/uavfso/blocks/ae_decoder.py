"""The receiving end of a modem."""

import numpy as np
import pmt

from .. import checks
from ..files import PathLike
from ..modems import load_modem
from ..modems.base import Modem
from ..physics.environment import Changes
from ..physics.scenario import ScenarioLike
from .base import WORK_DONE
from .modem_end import PADDING_KEY, ModemEnd

OUTPUT_TYPES = {"bits": np.uint8, "llr": np.float32}


class ae_decoder(ModemEnd):
    """Chips to bits, one a byte, or to LLRs. `config` messages set layers and environment.

    `snr_db` holds in the starting environment, whose mean gain is taken to be 1. Without it the
    decoder estimates scale and noise itself. A second input takes each chip's gain, for a model
    that needs them or, with `gains=True`, for one that can use them.
    """

    def __init__(
        self,
        model: PathLike | Modem = "default",
        scenario: ScenarioLike = "paper",
        environment: Changes = None,
        snr_db: float | None = None,
        output: str = "bits",
        *,
        gains: bool = False,
        engine: str = "auto",
    ) -> None:
        out_type = OUTPUT_TYPES[checks.choice("output", output, OUTPUT_TYPES)]
        modem = load_modem(model, engine)
        if gains and not modem.takes_gains:
            raise ValueError(f"the modem {modem.name} takes no gains; csi does")
        in_sig = [np.float32] * (2 if gains or modem.needs_gains else 1)
        super().__init__("decoder", modem, scenario, environment, snr_db, in_sig, out_type)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        size = self.modem.block_chips
        for port, items in enumerate(inputs):
            if len(items) < size and self.has_ended(items, port):
                self.logger.info(f"the last {len(items)} chips are too few to decode")
                return WORK_DONE
        blocks = self.next_blocks(min(map(len, inputs)) // size, outputs[0])
        if not blocks:
            return 0
        blocks, padding = self._up_to_padding(blocks)
        chips, *gains = (items[: blocks * size].reshape(blocks, size) for items in inputs)
        llrs = self.modem.decode(chips, self.knowledge(), *gains).ravel()
        llrs = llrs[: llrs.size - padding]
        outputs[0][: llrs.size] = llrs if outputs[0].dtype == np.float32 else llrs > 0
        tags = self.get_tags_in_window(0, 0, chips.size)
        kept = [tag for tag in tags if not pmt.eq(tag.key, PADDING_KEY)]
        return self.advance(chips.size, llrs.size, blocks, kept)

    def _up_to_padding(self, blocks: int) -> tuple[int, int]:
        """Stops at the first padded block, and says how many of its bits are padding."""
        size = self.modem.block_chips
        for tag in self.get_tags_in_window(0, 0, blocks * size, PADDING_KEY):
            if pmt.is_integer(tag.value) and 0 < pmt.to_long(tag.value) < self.modem.block_bits:
                return (tag.offset - self.nitems_read(0)) // size + 1, pmt.to_long(tag.value)
        return blocks, 0
