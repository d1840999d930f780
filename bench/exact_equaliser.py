"""The best that a demapper can do: it is told the emitter, the gains and the noise."""

import numpy as np
from gnuradio.uavfso.modems import CodedModem, Knowledge
from gnuradio.uavfso.modems.base import Floats
from gnuradio.uavfso.modems.trellis import TrellisCode
from gnuradio.uavfso.physics.front_end import IDLE_LEVEL, LowPass

CHIP_RATE = 1e6
MEMORY = 4
"""Earlier chips make under 1% of the `led` emitter's light at this rate."""


class ExactEqualiser(CodedModem):
    """BCJR over the emitter's last few chips, in front of the shipped models' code."""

    name = "exact"
    code = TrellisCode()
    block_bits, block_chips = code.block_bits, code.block_chips
    takes_gains = needs_gains = True

    def demap(self, chips: Floats, knowledge: Knowledge, gains: Floats | None = None) -> Floats:
        states = 2**MEMORY
        histories = np.arange(2 * states)[:, None] >> np.arange(MEMORY, -1, -1) & 1
        emitter = knowledge.scenario.front_end
        light = emitter.emit(histories.astype(float), CHIP_RATE, LowPass(IDLE_LEVEL))[:, -1]
        # [chip, row, history], where a history's lowest bit is the newest chip.
        misfit = (chips.T[..., None] - gains.T[..., None] * light) ** 2
        misfit -= misfit.min(-1, keepdims=True)
        branches = np.exp(-misfit / (2 * knowledge.noise_sigma**2)) + 1e-30
        forward, reached = np.ones((len(chips), states)), []
        for branch in branches:
            forward = (forward.repeat(2, 1) * branch).reshape(-1, 2, states).sum(1)
            forward /= forward.sum(1, keepdims=True)
            reached.append(forward)
        backward, llrs = np.ones_like(forward), np.empty_like(chips)
        for index in reversed(range(len(branches))):
            off, on = (reached[index] * backward).reshape(len(chips), -1, 2).sum(1).T
            llrs[:, index] = np.log(on / off)
            backward = (np.tile(backward, 2) * branches[index]).reshape(-1, states, 2).sum(2)
            backward /= backward.sum(1, keepdims=True)
        return llrs
