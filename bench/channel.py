"""The Málaga source, the channel and the BER tester, beside NumPy and stock blocks, on one core."""

import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from gnuradio import blocks, channels, gr, uavfso
from gnuradio.uavfso import _kernels
from gnuradio.uavfso.physics.channel import FADING_MODES
from harness import Row, best_rate, one_core, report

RNG = np.random.default_rng(0)
SMALL, LARGE = 10_000, 4_000_000


def numpy_malaga(count: int) -> np.ndarray:
    coherent, spread = 0.9435, np.sqrt(0.0565 / 2)
    real = np.sqrt(RNG.gamma(4, coherent / 4, count)) + RNG.normal(0, spread, count)
    return RNG.gamma(8.2, 1 / 8.2, count) * (real**2 + RNG.normal(0, spread, count) ** 2)


def numpy_channel(scenario: str, x: np.ndarray) -> np.ndarray:
    """The same four factors, each by its cheapest exact draw."""
    budget, count = uavfso.link_budget(scenario), x.size
    alpha, beta = budget.turbulence.alpha, budget.turbulence.beta
    if budget.turbulence.scattered:
        gains = numpy_malaga(count)
    else:
        gains = RNG.gamma(alpha, 1 / alpha, count) * RNG.gamma(beta, 1 / beta, count)
    gains *= RNG.random(count) ** (2 * budget.pointing.offsets.sigma[0] ** 2)
    gains *= RNG.random(count) > budget.blocked_probability
    return gains * x + RNG.normal(0, 0.1, count)


def flowgraph_rate(make: Callable[[], Any], size: int, count: int, updates: bool = False) -> float:
    # Each is new, anywhere in the scenario's ranges. Making them is the sender's cost.
    draws = (uavfso.load_scenario("uav").draw_environment(RNG) for _ in range(20_000 * updates))
    messages = iter([pmt.to_pmt(draw.as_dict()) for draw in draws])

    def run() -> None:
        graph, block = gr.top_block(), make()
        head = blocks.head(size, count)
        if block.input_signature().max_streams():
            graph.connect(blocks.null_source(size), head, block, blocks.null_sink(size))
        else:
            graph.connect(block, head, blocks.null_sink(size))
        waiter = threading.Thread(target=graph.run)
        waiter.start()
        start, sent = time.monotonic(), 0
        while updates and waiter.is_alive():
            block._post(pmt.intern("env"), next(messages))
            sent += 1
            waiter.join(max(0.0, start + sent / 100 - time.monotonic()))
        waiter.join()

    return best_rate(run, count)


def source_rows() -> list[Row]:
    sampler = _kernels.MalagaSampler(uavfso.load_scenario("paper").turbulence.malaga(), True, 0)
    buffer = np.empty(1 << 16, np.float32)
    peer = max(best_rate(partial(numpy_malaga, n), n) for n in (SMALL, 1 << 16, LARGE))
    rates = {
        ("kernel", buffer.size): best_rate(partial(sampler.fill, buffer), buffer.size),
        ("block", 400_000_000): flowgraph_rate(uavfso.malaga_source, 4, 400_000_000),
    }
    for count in (SMALL, LARGE):
        rates["Python", count] = best_rate(partial(uavfso.malaga_gains, count), count)
    return [Row("Málaga gains", *key, rate, "S/s", "NumPy", peer) for key, rate in rates.items()]


def array_rows() -> list[Row]:
    rows = []
    for scenario, count in (("paper", SMALL), ("paper", LARGE), ("uav", LARGE)):
        x = np.ones(count, np.float32)
        peer = best_rate(partial(numpy_channel, scenario, x), count)
        for fading in FADING_MODES:
            rate = best_rate(partial(uavfso.Channel(scenario, fading=fading), x), count)
            rows.append(
                Row(f"Channel, {scenario}, {fading}", "Python", count, rate, "S/s", "NumPy", peer)
            )
    return rows


def block_rows() -> list[Row]:
    count, rows = 100_000_000, []
    noise_only = flowgraph_rate(partial(channels.channel_model, 0.1), 8, 10_000_000)
    fading_only = flowgraph_rate(partial(channels.fading_model, 8, 1e-3, False, 4, 0), 8, 3_000_000)
    trace = uavfso.GainTrace(RNG.gamma(4, size=1000), 1e3)
    variants: dict[str, dict[str, Any]] = {mode: {"fading": mode} for mode in FADING_MODES}
    variants |= {
        "complex, correlated": {"sample_type": "complex"},
        "complex, iid": {"sample_type": "complex", "fading": "iid"},
        "led front end": {"front_end": "led"},
        "gain trace": {"gain_trace": trace},
    }
    for label, options in variants.items():
        size = 8 if "sample_type" in options else 4
        rate = flowgraph_rate(partial(uavfso.channel, "uav", **options), size, count)
        rows.append(
            Row(f"Channel, uav, {label}", "block", count, rate, "S/s", "channel_model", noise_only)
        )
    slowest = min(row.rate for row in rows)
    rows.append(
        Row("Channel, slowest above", "block", count, slowest, "S/s", "fading_model", fading_only)
    )
    for fading in ("correlated", "iid"):
        make = partial(uavfso.channel, "uav", fading=fading)
        steady, moving = (flowgraph_rate(make, 4, 4 * count, updates) for updates in (False, True))
        feature = f"Channel, uav, {fading}, 100 updates/s"
        rows.append(Row(feature, "block", 4 * count, moving, "S/s", "no updates", steady))
    return rows


def tester_rows() -> list[Row]:
    def run() -> None:
        graph = gr.top_block()
        graph.connect(uavfso.prbs_source(23, 200_000_000), uavfso.ber_sink(23))
        graph.run()

    return [Row("PRBS source and BER sink", "block", 200_000_000, best_rate(run, 2e8), "bit/s")]


def command_rows() -> list[Row]:
    def rate(items: int, *words: object) -> float:
        command = [Path(sys.executable).with_name("uavfso"), *map(str, words)]
        return best_rate(
            partial(subprocess.run, command, capture_output=True, check=True), items, 2
        )

    rows = [
        Row(f"uavfso {word}", "command", 1, rate(1, word), "runs/s")
        for word in ("--help", "budget")
    ]
    with tempfile.TemporaryDirectory() as folder:
        for size in (1000, 4_000_000):
            Path(folder, "in").write_bytes(RNG.bytes(size))
            sent = rate(8 * size, "send", f"{folder}/in", "--out", f"{folder}/out")
            rows.append(Row("uavfso send", "command", f"{size} B", sent, "bit/s"))
    return rows


def measure() -> list[Row]:
    with one_core():
        rows = source_rows() + array_rows() + block_rows() + tester_rows()
    return rows + command_rows()


if __name__ == "__main__":
    report(measure())
