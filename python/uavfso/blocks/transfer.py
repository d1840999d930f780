"""Bytes through the simulated link, in a flowgraph of this module's blocks."""

import math
import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, gr
from tqdm import tqdm

from ..modems import Modem, load_modem
from ..physics.channel import Channel
from ..physics.operating_point import OperatingPoint
from ..physics.scenario import ScenarioLike
from ..telemetry import Mission
from .ae_decoder import ae_decoder
from .ae_encoder import ae_encoder
from .channel import channel
from .environment_source import environment_source
from .messages import LAYER_KEYS, to_dict

STRETCHES = 20
FRAME_BYTES = 128
_MISSION_UPDATES = 200
_BITS_SET = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).sum(1, dtype=np.uint8)


@dataclass(frozen=True)
class Stretch:
    """One of the equal parts of a transfer. The link's state is that of its middle."""

    time_s: float
    gain_db: float
    """Mean optical gain."""
    snr_db: float
    ber: float
    availability: float
    """The share of 1,024-bit frames with no error."""
    active_layers: int


@dataclass(frozen=True)
class Transfer:
    received: np.ndarray
    errors: int
    seconds: float
    modem: Modem
    channel: Channel
    stretches: list[Stretch]

    @property
    def bits(self) -> int:
        return 8 * self.received.size

    @property
    def ber(self) -> float:
        return self.errors / max(self.bits, 1)


class _Flowgraph(gr.top_block):
    """`link` holds the scenario, environment and snr_db that every block is told."""

    def __init__(self, folder: Path, modem: Modem, link: dict[str, Any], **options: Any) -> None:
        super().__init__("uavfso_transfer")
        self.channel = channel(gain_output=modem.needs_gains, **link, **options)
        self.link: dict[str, Any] = link | {"snr_db": self.channel.link.snr_db}
        self.encoder, self.decoder = ae_encoder(modem, **self.link), ae_decoder(modem, **self.link)
        self.sink = blocks.file_sink(1, str(folder / "received"))
        self.connect(
            blocks.file_source(1, str(folder / "sent")),
            blocks.unpack_k_bits_bb(8),
            self.encoder,
            self.channel,
            self.decoder,
            blocks.pack_k_bits_bb(8),
            self.sink,
        )
        if modem.needs_gains:
            self.connect((self.channel, 1), (self.decoder, 1))
        self.configs = blocks.message_debug()
        self._followers = [(self.encoder, "config"), (self.decoder, "config")]

    def add_controller(self, model: str) -> None:
        from .dqn_controller import dqn_controller

        controller = dqn_controller(model, **self.link)
        for follower in (*self._followers, (self.configs, "store")):
            self.msg_connect((controller, "config"), follower)
        self._followers = [(controller, "env")]

    def add_mission(self, source: environment_source) -> None:
        for follower in (*self._followers, (self.channel, "env")):
            self.msg_connect((source, "env"), follower)

    def run_to_end(self, bits: int) -> None:
        self.start()
        waiter = threading.Thread(target=self.wait)
        waiter.start()
        try:
            with tqdm(total=bits, unit="bit", unit_scale=True, disable=None, leave=False) as bar:
                while waiter.is_alive():
                    bar.update(self.decoder.nitems_written(0) - bar.n)
                    time.sleep(0.01)  # an interrupted join() would take the thread for ended
        finally:
            self.stop()
            waiter.join()
            self.sink.close()

    def active_layers(self, chip: int) -> int:
        configs = map(to_dict, map(self.configs.get_message, range(self.configs.num_messages())))
        applied = [config for config in configs if config.get("sample", 0) <= chip]
        if not applied:
            return len(self.encoder.layers + self.decoder.layers)
        latest = max(reversed(applied), key=lambda config: config.get("sample", -1))
        return sum(len(latest[key]) for key in LAYER_KEYS)


def _has_policy(model: str) -> bool:
    from ..modems.learned.storage import read_model

    return read_model(model).policy is not None


def transfer(
    data: np.ndarray,
    model: str = "default",
    scenario: ScenarioLike = "paper",
    environment: Mapping[str, float] | None = None,
    snr_db: float | None = None,
    mission: Mission | None = None,
    fading: str = "iid",
    sample_rate: float = 1e6,
    seed: int | None = None,
) -> Transfer:
    """A mission is sped up or slowed down to last as long as the transfer.

    `snr_db` holds at its start. A model with a policy runs under its controller.
    """
    modem = load_modem(model)
    chips = max(1, math.ceil(8 * data.size / modem.rate))
    opening = dict(environment or {}) | (mission.at(0)[0] if mission else {})
    link = {"scenario": scenario, "environment": opening, "snr_db": snr_db}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # file_source refuses an empty file, so that one travels as a byte.
        (data if data.size else np.zeros(1, np.uint8)).tofile(folder / "sent")
        graph = _Flowgraph(folder, modem, link, fading=fading, sample_rate=sample_rate, seed=seed)
        if modem.decoder_depth and _has_policy(model):
            graph.add_controller(model)
        if mission and mission.duration_s:
            # One nominal second for the whole transfer.
            graph.add_mission(
                environment_source(mission, chips, _MISSION_UPDATES, speed=mission.duration_s)
            )
        start = time.perf_counter()
        graph.run_to_end(8 * data.size)
        seconds = time.perf_counter() - start
        received = np.fromfile(folder / "received", np.uint8)[: data.size]
    if received.size != data.size:
        raise OSError(f"the flowgraph stopped after {received.size} of {data.size} bytes")

    wrong = _BITS_SET[received ^ data]
    point = OperatingPoint.start(**graph.link)
    duration_s = mission.duration_s if mission else chips / sample_rate
    parts = np.array_split(wrong, min(STRETCHES, wrong.size)) if wrong.size else []
    stretches = []
    for index, part in enumerate(parts):
        middle = (index + 0.5) / len(parts)
        point = point.moved(mission.at(middle * duration_s)[0] if mission else None)
        frames = np.maximum.reduceat(part, np.arange(0, part.size, FRAME_BYTES))
        stretch = Stretch(
            time_s=middle * duration_s,
            gain_db=-sum(point.budget.losses_db.values()),
            snr_db=point.snr_db,
            ber=float(part.mean()) / 8,
            availability=float(np.mean(frames == 0)),
            active_layers=graph.active_layers(int(middle * chips)),
        )
        stretches.append(stretch)
    return Transfer(received, int(wrong.sum()), seconds, modem, graph.channel.link, stretches)
