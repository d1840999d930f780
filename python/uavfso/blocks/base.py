"""What every Python block needs in order to be safe under the GNU Radio scheduler."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from .. import _blocks
from .messages import Pmt, to_dict, to_pmt

WORK_DONE = -1
_SYSTEM_PORT = pmt.intern("system")

# The scheduler does not own a Python block, and crashes if one is collected while connected.
# Each is held here until no flowgraph refers to it.
_connected: set["Block"] = set()


class Block(gr.basic_block):
    """Subclasses write `process` in place of `general_work`, and register handlers with `listen`.

    `process`, handlers and whatever runs through `guarded` never overlap. `batch` asks for buffers
    that hold that many output items, since each call into Python is dear. `multiple` is the output
    multiple; with `has_ended`, a block can still flush a shorter tail.
    """

    def __init__(
        self,
        name: str,
        in_sig: Sequence[Any] = (),
        out_sig: Sequence[Any] | gr.py_io_signature = (),
        batch: int = 1,
        multiple: int = 1,
    ) -> None:
        _connected.difference_update(
            [block for block in list(_connected) if not _blocks.is_in_flowgraph(block.gateway)]
        )
        super().__init__(name, in_sig, out_sig)
        self.error: Exception | None = None
        """What ended the stream early, if anything did."""
        self._lock = threading.RLock()
        self._has_streams = bool(in_sig or out_sig)
        self._running = self._finished = False
        self._handlers: dict[str, Callable[[Pmt], None]] = {}
        self._multiple, self._buffer_multiple = multiple, multiple * max(1, batch // multiple)
        # Buffers on both sides are sized from the output multiple, before start() is called.
        self.set_output_multiple(self._buffer_multiple)

    def to_basic_block(self) -> Any:
        _connected.add(self)
        return super().to_basic_block()

    def start(self) -> bool:
        self.set_output_multiple(self._multiple)
        self._running, self._finished = True, False
        while self.nmsgs(_SYSTEM_PORT):  # a "done" left from the last run
            self.delete_head_nowait(_SYSTEM_PORT)
        return True

    def stop(self) -> bool:
        self.set_output_multiple(self._buffer_multiple)
        self._running, self._finished = False, _blocks.has_finished(self.gateway)
        if self._finished and self._has_streams:
            # A block with no stream would otherwise keep run() from ever returning.
            for block in list(_connected):
                served = set() if block._has_streams else block.served_streams()
                if self in served and all(other._finished for other in served):
                    block.finish()
        return True

    def finish(self) -> None:
        """End a block that has no stream input."""
        self._post(_SYSTEM_PORT, pmt.cons(pmt.intern("done"), pmt.from_long(1)))

    def _listeners(self) -> list["Block"]:
        aliases = set()
        ports = self.message_ports_out()
        for index in range(pmt.length(ports)):
            subscribers = self.message_subscribers(pmt.vector_ref(ports, index))
            while pmt.is_pair(subscribers):
                aliases.add(pmt.symbol_to_string(pmt.caar(subscribers)))
                subscribers = pmt.cdr(subscribers)
        return [block for block in list(_connected) if block.alias() in aliases]

    def served_streams(self) -> set["Block"]:
        """This module's streaming blocks that this block's messages reach, directly or not."""
        reached, frontier = {self}, [self]
        while frontier:
            found = set(frontier.pop()._listeners()) - reached
            reached |= found
            frontier += [block for block in found if not block._has_streams]
        return {block for block in reached - {self} if block._has_streams}

    def general_work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        try:
            with self._lock:
                return self.process(inputs, outputs)
        except Exception as error:
            # Left to escape, it would kill this thread and hang the flowgraph.
            self.error = error
            self.logger.error(f"stopped by {type(error).__name__}: {error}")
            return WORK_DONE

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        raise NotImplementedError

    def items_left(self, port: int = 0) -> int | None:
        """What remains of an input that has ended; None while more may come."""
        return _blocks.items_left(self.gateway, port)

    def has_ended(self, items: np.ndarray, port: int = 0) -> bool:
        """Whether `items` are the very last of this input."""
        return self.items_left(port) == len(items)

    def listen(self, port: str, handler: Callable[[Any], None], raw: bool = False) -> None:
        """`handler` gets each message as a dict (a PMT if `raw`). What it raises is logged."""

        def receive(message: Pmt) -> None:
            with self._lock:
                # Take the backlog too: waiting for the GIL anew costs more than a message does.
                for waiting in range(self.backlog(port), -1, -1):
                    try:
                        handler(message if raw else to_dict(message))
                    except Exception as error:
                        self.logger.warn(f"ignored a message on '{port}': {error}")
                    if waiting:
                        message = self.delete_head_nowait(pmt.intern(port))

        # The scheduler finds a handler by its name.
        receive.__name__ = f"_receive_{port}"
        setattr(self, receive.__name__, receive)
        self._handlers[port] = receive
        self.message_port_register_in(pmt.intern(port))
        self.set_msg_handler(pmt.intern(port), receive)

    def backlog(self, port: str) -> int:
        return self.gateway.nmsgs(pmt.intern(port))

    def guarded(self, handler: Callable[[Any], None], values: Mapping[str, Any]) -> None:
        """For setters. While running, a bad value is logged: raising would abort a QT program."""
        try:
            with self._lock:
                handler(values)
        except ValueError as error:
            if not self._running:
                raise
            self.logger.warn(f"ignored a setting: {error}")

    def publish(self, port: str, values: Mapping[str, Any]) -> None:
        self.message_port_pub(pmt.intern(port), to_pmt(values))

    def publish_before_stream(self, port: str, messages: Iterable[Mapping[str, Any]]) -> None:
        """From `start`: the messages, and all that follows from them, precede the first sample.

        No block works until every `start` has returned, and each reads its queue before it works.
        That leaves only blocks that relay messages, so their queues are emptied here.
        """
        for values in messages:
            self.publish(port, values)
        self._flush_relays()

    def _flush_relays(self) -> None:
        for relay in self._listeners():
            if relay._has_streams:
                continue
            with relay._lock:
                waiting = [port for port in relay._handlers if relay.backlog(port)]
                for port in waiting:
                    relay._handlers[port](relay.delete_head_nowait(pmt.intern(port)))
            if waiting:
                relay._flush_relays()
