"""Sionna's `sim_ber` on the chain that bench/sweeps.py measures. Runs in Sionna's own environment.

Usage: sionna_peer.py CHAIN.npz CASE..., where a case is MODEM,SNR_DB,GAINS,MODE,BATCH. GAINS is
drawn or table, and MODE is eager or a torch.compile mode. Prints bits a second and BER for each.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import torch
from sionna.phy.fec.conv import ConvEncoder, ViterbiDecoder
from sionna.phy.fec.ldpc import LDPCBPDecoder
from sionna.phy.fec.linear import LinearEncoder
from sionna.phy.mapping import BinarySource
from sionna.phy.utils import sim_ber

Step = Callable[[torch.Tensor], torch.Tensor]


def code(modem: str, chain: np.lib.npyio.NpzFile) -> tuple[int, Step, Step]:
    """Bits a block, the encoder and the decoder."""
    if modem == "ldpc":
        decoder = LDPCBPDecoder(chain["parity_checks"].astype(int))
        bits = len(chain["generator"])
        return bits, LinearEncoder(chain["generator"]), lambda llrs: decoder(llrs)[:, :bits]
    if modem == "viterbi":
        encoder = ConvEncoder(gen_poly=("1111001", "1011011"), terminate=True)
        return 256, encoder, ViterbiDecoder(encoder=encoder)
    return 256, lambda bits: bits, lambda llrs: (llrs > 0).float()


def drawn_gains(shape: torch.Size) -> torch.Tensor:
    """Table II's Málaga fading from its definition, as Sionna has no such channel."""
    scatter, coherent = 0.0871832, 1.4551168
    large, shadow = (torch.distributions.Gamma(k, k).sample(shape) for k in (8.2, 4.0))
    real, imaginary = (scatter / 2) ** 0.5 * torch.randn(2, *shape)
    return large * (((shadow * coherent).sqrt() + real) ** 2 + imaginary**2) / (scatter + coherent)


def measure(
    chain: np.lib.npyio.NpzFile, modem: str, snr_db: str, gains_from: str, mode: str, batch: str
) -> tuple[float, float]:
    quantiles = torch.from_numpy(chain["gain_quantiles"]).float()

    def table_gains(shape: torch.Size) -> torch.Tensor:
        """Much cheaper, but with no fade rarer than one entry of the table."""
        return quantiles[torch.randint(len(quantiles), shape)]

    draw_gains = {"drawn": drawn_gains, "table": table_gains}[gains_from]
    block_bits, encode, decode = code(modem, chain)
    source = BinarySource()

    def link(batch_size: int, ebno_db: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        variance = 0.5 * 10 ** (-ebno_db / 10)
        bits = source([batch_size, block_bits])
        chips = encode(bits)
        gains = draw_gains(chips.shape)
        received = gains * chips + variance.sqrt() * torch.randn_like(chips)
        return bits, decode(gains * (received - gains / 2) / variance)

    fast_link = link if mode == "eager" else torch.compile(link, mode=mode)

    def run(batches: int) -> tuple[float, float]:
        start = time.perf_counter()
        snrs = torch.tensor([float(snr_db)])
        ber, _ = sim_ber(fast_link, snrs, int(batch), batches, verbose=False)
        return batches * int(batch) * block_bits / (time.perf_counter() - start), float(ber[0])

    run(1)  # compiles
    batches_a_second = run(2)[0] / (int(batch) * block_bits)
    return max(run(max(round(batches_a_second / 2), 1)) for _ in range(2))


if __name__ == "__main__":
    torch.set_num_threads(1)
    for case in sys.argv[2:]:
        print(*measure(np.load(sys.argv[1]), *case.split(",")))
