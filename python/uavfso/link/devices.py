"""Samples to and from UHD, SoapySDR and audio devices, through GNU Radio's own blocks.

Each device runs in a private flowgraph, joined to this process's arrays by a pipe.
"""

import contextlib
import fcntl
import importlib
import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import checks
from .recordings import Source
from .waveform import Samples

DRIVERS = ("uhd", "soapy", "audio")
_PIPE_BYTES = 1 << 20
_QUEUED_READS = 4096  # rides out the decoding of a group; at most 256 MiB
_READ_BYTES = 1 << 16
_POLL_S = 0.1
_DRAIN_S = 0.25


def is_device(address: str) -> bool:
    return address.partition(":")[0] in DRIVERS


@dataclass(frozen=True)
class Device:
    address: str
    """A driver, then optionally a colon and its arguments, as in "uhd:serial=31A"."""
    sample_rate: float
    subcarrier: bool = False
    frequency_hz: float = 0.0
    gain_db: float | None = None
    antenna: str | None = None
    subdevice: str | None = None

    def __post_init__(self) -> None:
        checks.number("frequency", self.frequency_hz, 0, 1e12, "Hz")
        if self.gain_db is not None:
            checks.number("gain", self.gain_db, -200, 200, "dB")
        if self.driver == "audio" and self.subcarrier:
            raise ValueError("a sound card carries real samples; leave out subcarrier mode")

    @property
    def driver(self) -> str:
        return self.address.partition(":")[0]

    @property
    def dtype(self) -> np.dtype:
        """Radios take complex samples; real baseband travels on I."""
        return np.dtype(np.float32 if self.driver == "audio" else np.complex64)

    def open(self, sending: bool) -> Any:
        """The GNU Radio sink or source."""
        try:
            module = importlib.import_module(f"gnuradio.{self.driver}")
        except ImportError as error:
            raise ImportError(f"this GNU Radio has no gr-{self.driver}: {error}") from error
        arguments = self.address.partition(":")[2]
        try:
            if self.driver == "audio":
                rate = checks.integer("a sound card's sample_rate", self.sample_rate, 1, 10**7)
                return (module.sink if sending else module.source)(rate, arguments, True)
            opener = self._open_uhd if self.driver == "uhd" else self._open_soapy
            return opener(module, arguments, sending)
        except (RuntimeError, LookupError) as error:
            raise OSError(f"cannot open {self.address}: {' '.join(str(error).split())}") from error

    def _open_uhd(self, uhd: Any, arguments: str, sending: bool) -> Any:
        stream = uhd.stream_args(cpu_format="fc32", channels=[0])
        radio = (
            uhd.usrp_sink(arguments, stream, "") if sending else uhd.usrp_source(arguments, stream)
        )
        if self.subdevice:
            radio.set_subdev_spec(self.subdevice, 0)
        radio.set_samp_rate(self.sample_rate)
        self._check_rate(radio.get_samp_rate())
        radio.set_center_freq(self.frequency_hz, 0)
        if self.gain_db is not None:
            radio.set_gain(self.gain_db, 0)
        if self.antenna:
            radio.set_antenna(self.antenna, 0)
        return radio

    def _open_soapy(self, soapy: Any, arguments: str, sending: bool) -> Any:
        radio = (soapy.sink if sending else soapy.source)(arguments, "fc32", 1, "", "", [""], [""])
        radio.set_sample_rate(0, self.sample_rate)
        self._check_rate(radio.get_sample_rate(0))
        if self.frequency_hz:
            radio.set_frequency(0, self.frequency_hz)
        if self.gain_db is not None:
            radio.set_gain(0, self.gain_db)
        if self.antenna:
            radio.set_antenna(0, self.antenna)
        return radio

    def _check_rate(self, actual: float) -> None:
        if abs(actual / self.sample_rate - 1) > 1e-4:
            raise ValueError(
                f"{self.address} cannot run at {self.sample_rate:g} samples a second; "
                f"its nearest rate is {actual:.9g}"
            )


def _pipe() -> tuple[int, int]:
    reading, writing = os.pipe()
    with contextlib.suppress(AttributeError, OSError):  # only Linux can enlarge a pipe
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return reading, writing


def play_samples(device: Device, pieces: Iterable[Samples], idle: Callable[[], Samples]) -> None:
    """Send `pieces`, then enough of `idle` to push them through the device, even after Ctrl-C."""
    from gnuradio import blocks, gr

    sink = device.open(sending=True)
    reading, writing = _pipe()
    graph = gr.top_block()
    graph.connect(blocks.file_descriptor_source(device.dtype.itemsize, reading, False), sink)
    graph.start()
    with os.fdopen(writing, "wb") as pipe:
        try:
            for piece in pieces:
                pipe.write(piece.astype(device.dtype, copy=False).data)
        finally:
            remaining = _DRAIN_S * device.sample_rate
            while remaining > 0:
                remaining -= pipe.write(idle().astype(device.dtype).data) / device.dtype.itemsize
            pipe.close()
            graph.wait()


def device_source(device: Device) -> Source:
    def pieces() -> Iterator[Samples]:
        from gnuradio import blocks, gr

        source = device.open(sending=False)
        reading, writing = _pipe()
        graph = gr.top_block()
        graph.connect(source, blocks.file_descriptor_sink(device.dtype.itemsize, writing))
        received: queue.Queue[bytes] = queue.Queue(_QUEUED_READS)
        threading.Thread(target=_read_pipe, args=(reading, received), daemon=True).start()
        graph.start()
        try:
            while True:
                try:
                    data = received.get(timeout=_POLL_S)
                except queue.Empty:
                    data = b""
                samples = np.frombuffer(data, device.dtype, len(data) // device.dtype.itemsize)
                yield samples if device.subcarrier else np.ascontiguousarray(samples.real)
        finally:
            graph.stop()
            graph.wait()

    return Source(pieces(), device.subcarrier)


def _read_pipe(descriptor: int, received: "queue.Queue[bytes]") -> None:
    with os.fdopen(descriptor, "rb") as pipe:
        while data := pipe.read(_READ_BYTES):
            # Like the hardware, drop what the receiver has no time for; it locks again.
            with contextlib.suppress(queue.Full):
                received.put_nowait(data)
