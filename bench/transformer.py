"""The Transformer stack and the decoder, against a stock nn.TransformerDecoder. All in float32."""

import io
import warnings
from collections.abc import Callable

import numpy as np
import onnxruntime
import torch
from gnuradio import blocks, gr, uavfso
from gnuradio.uavfso.modems import Knowledge, load_modem
from gnuradio.uavfso.modems.learned.controller import Controller
from gnuradio.uavfso.modems.learned.features import environment_features
from gnuradio.uavfso.physics.scenario import load_scenario
from harness import Row, best_rate, one_core, report
from torch import nn

PAPER = load_scenario("paper")
TOKENS, WIDTH, BITS_PER_TOKEN = 16, 32, 4
BATCHES = (8, 32, 128)


class StockDecoder(nn.Module):
    """Hides the optional arguments, which the ONNX exporter would turn into tensors."""

    def __init__(self):
        super().__init__()
        layer = nn.TransformerDecoderLayer(WIDTH, 4, 128, dropout=0.0, batch_first=True)
        self.decoder = nn.TransformerDecoder(layer, 4)

    def forward(self, x: torch.Tensor, memory: torch.Tensor) -> torch.Tensor:
        return self.decoder(x, memory)


def onnx_runner(stock: nn.Module, inputs: tuple[torch.Tensor, ...]) -> Callable[[], object]:
    exported, options = io.BytesIO(), onnxruntime.SessionOptions()
    # Without gradients, attention takes a fused path that has no ONNX form.
    with warnings.catch_warnings(action="ignore"), torch.enable_grad():
        torch.onnx.export(stock, inputs, exported, input_names=["x", "memory"], dynamo=False)
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported.getvalue(), options)
    feed = {"x": inputs[0].numpy(), "memory": inputs[1].numpy()}
    return lambda: session.run(None, feed)


def fastest_peer() -> tuple[str, float]:
    """Tokens a second at Table III size."""
    stock, rates = StockDecoder().eval(), {}
    compiled = torch.compile(stock, dynamic=False)
    for batch in BATCHES:
        inputs = (torch.randn(batch, TOKENS, WIDTH), torch.randn(batch, 5, WIDTH))
        runners = {
            "eager PyTorch": lambda inputs=inputs: stock(*inputs),
            "torch.compile": lambda inputs=inputs: compiled(*inputs),
            "ONNX Runtime": onnx_runner(stock, inputs),
        }
        for name, run in runners.items():
            run()
            rates[f"{name}, {batch} blocks"] = best_rate(run, batch * TOKENS, repeats=10)
    return max(rates.items(), key=lambda item: item[1])


def stack_rate(engine: str, mask: tuple[int, ...] | None) -> float:
    body = load_modem("paper", engine).network.decoder.body
    x, environment = torch.randn(WIDTH, TOKENS, 128), environment_features(PAPER.nominal)
    with torch.inference_mode():
        return best_rate(lambda: body(x, torch.tensor(environment), mask), 128 * TOKENS, repeats=10)


def noisy_chips(count: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return (rng.integers(0, 2, (count, 256)) + rng.normal(0, 0.2, (count, 256))).astype(np.float32)


def python_rate(name: str, engine: str, count: int, mask: tuple[int, ...] | None = None) -> float:
    modem, chips = load_modem(name, engine), noisy_chips(count)
    told, gains = Knowledge(PAPER, PAPER.nominal, 0.2, decoder_layers=mask), np.ones_like(chips)
    return best_rate(lambda: modem.decode(chips, told, gains), count * modem.block_bits)


def block_rate(count: int) -> float:
    graph, source = gr.top_block(), blocks.vector_source_f(noisy_chips(256).ravel(), repeat=True)
    head = blocks.head(gr.sizeof_float, count * 256)
    graph.connect(source, head, uavfso.ae_decoder(snr_db=11), blocks.null_sink(gr.sizeof_char))

    def run() -> None:
        head.reset()
        graph.run()

    return best_rate(run, count * 128)


@torch.no_grad()
def measure() -> list[Row]:
    torch.set_num_threads(1)
    with one_core():
        peer, peer_rate = fastest_peer()
        _, strong = Controller("paper").choose(None, 30)
        rows = [
            Row("Transformer stack", interface, size, rate, "token/s", peer, peer_rate)
            for interface, size, rate in (
                ("compiled", "Table III", stack_rate("compiled", None)),
                ("compiled", f"layers {strong}, at 30 dB", stack_rate("compiled", strong)),
                ("eager", "Table III", stack_rate("eager", None)),
            )
        ]
        _, strong = Controller("default").choose(None, 30)
        for name, interface, size, rate in (
            ("default", "Python", "1,024 blocks", python_rate("default", "compiled", 1024)),
            ("default", "block", "16,384 blocks", block_rate(16384)),
            ("default", "Python", "at 30 dB", python_rate("default", "compiled", 1024, strong)),
            ("default", "Python, eager", "1,024 blocks", python_rate("default", "eager", 1024)),
            ("csi", "Python", "1,024 blocks", python_rate("csi", "compiled", 1024)),
        ):
            peer_bits = peer_rate * BITS_PER_TOKEN
            rows.append(Row(f"`{name}` decoder", interface, size, rate, "bit/s", peer, peer_bits))
        one_block = python_rate("default", "compiled", 1) / 128
        size = f"1 block: {1e3 / one_block:.1f} ms"
        return [*rows, Row("`default` decoder", "Python", size, one_block, "block/s")]


if __name__ == "__main__":
    report(measure())
