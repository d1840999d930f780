"""The testbed link at 4 samples a chip, through arrays, blocks and the command, on all cores."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from gnuradio import blocks, gr, uavfso
from gnuradio.uavfso.link.receiver import Receiver
from gnuradio.uavfso.link.transmitter import Transmitter
from gnuradio.uavfso.modems import Modem, load_modem
from gnuradio.uavfso.physics.channel import Channel
from harness import Row, best_rate, report

COMMAND = [sys.executable, "-c", "import sys, gnuradio.uavfso.cli as c; sys.exit(c.main())"]
SIZES = {"1 kB": 1000, "500 kB": 500_000}


def transmit(modem: Modem, data: bytes) -> None:
    transmitter = Transmitter(modem)
    transmitter.write(data)
    for _ in transmitter.finish():
        pass


def receive(modem: Modem, samples: np.ndarray) -> None:
    Receiver(modem).receive(samples)


def transmit_block(modem: Modem, path: Path) -> None:
    graph = gr.top_block()
    graph.connect(blocks.file_source(1, str(path)), uavfso.link_tx(modem), blocks.null_sink(4))
    graph.run()


def receive_block(modem: Modem, path: Path) -> None:
    graph = gr.top_block()
    graph.connect(blocks.file_source(4, str(path)), uavfso.link_rx(modem), blocks.null_sink(1))
    graph.run()


def command(*words: object) -> None:
    subprocess.run([*COMMAND, *map(str, words)], check=True, capture_output=True)


def measure() -> list[Row]:
    learned, classical = load_modem("csi", "compiled"), load_modem("conv9")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        file, recording, scratch = (Path(folder, name) for name in ("data", "x.f32", "scratch"))
        for size, count in SIZES.items():
            data = np.random.default_rng(0).bytes(count)
            channel = Channel(snr_db=20, sample_rate=4e6, samples_per_chip=4, seed=0)
            samples = channel(Transmitter(classical).transmit(data))
            file.write_bytes(data)
            samples.tofile(recording)
            cases = [
                ("link_tx, csi", "Python", partial(transmit, learned, data)),
                ("link_tx, csi", "block", partial(transmit_block, learned, file)),
                ("link_tx, csi", "command", partial(command, "tx", file, "--out", scratch)),
                ("link_rx, csi", "Python", partial(receive, learned, samples)),
                ("link_rx, csi", "block", partial(receive_block, learned, recording)),
                ("link_rx, csi", "command", partial(command, "rx", recording, "--out", scratch)),
                ("link_rx, conv9", "Python", partial(receive, classical, samples)),
            ]
            for feature, interface, run in cases:
                rate = best_rate(run, len(samples), repeats=1 if interface == "command" else 2)
                rows.append(Row(feature, interface, size, rate, "S/s"))
    return rows


if __name__ == "__main__":
    report(measure())
