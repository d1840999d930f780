"""Samples over ZeroMQ, in the format of GNU Radio's PUSH Sink and PULL Source without tags.

PUSH waits for its receiver and never drops a message, as PUB would.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .recordings import Source
from .waveform import Samples

DEFAULT_ADDRESS = "tcp://127.0.0.1:5555"
_POLL_MS = 100
_QUEUED_MESSAGES = 16
_MAX_MESSAGE_BYTES = 64 << 20


def is_socket(address: str) -> bool:
    return address.startswith(("tcp://", "ipc://"))


@contextmanager
def _socket(address: str, sending: bool) -> Iterator[Any]:
    import zmq

    with zmq.Context() as context, context.socket(zmq.PUSH if sending else zmq.PULL) as socket:
        socket.linger = 0
        socket.hwm = _QUEUED_MESSAGES
        socket.maxmsgsize = _MAX_MESSAGE_BYTES
        try:
            (socket.bind if sending else socket.connect)(address)
        except zmq.ZMQError as error:
            raise OSError(f"cannot use {address}: {zmq.strerror(error.errno)}") from error
        yield socket


def send_samples(address: str, pieces: Iterable[Samples], timeout_s: float) -> None:
    """Listen on `address` and send. Gives up when no receiver takes samples for `timeout_s`."""
    import zmq

    with _socket(address, sending=True) as socket:
        for piece in pieces:
            if not socket.poll(1e3 * timeout_s, zmq.POLLOUT):
                raise TimeoutError(f"no receiver took samples from {address} for {timeout_s:g} s")
            socket.send(piece.data)
        socket.linger = int(1e3 * timeout_s)


def socket_source(address: str, is_complex: bool) -> Source:
    dtype = np.dtype("<c8" if is_complex else "<f4")

    def pieces() -> Iterator[Samples]:
        with _socket(address, sending=False) as socket:
            while True:
                data = socket.recv() if socket.poll(_POLL_MS) else b""
                yield np.frombuffer(data, dtype, len(data) // dtype.itemsize)

    return Source(pieces(), is_complex)
