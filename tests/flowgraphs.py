"""Small flowgraphs for tests."""

import json
import subprocess
import sys
import threading
import time

import numpy as np
import pmt
from gnuradio import blocks, gr

_SUFFIXES = {np.dtype(np.uint8): "b", np.dtype(np.float32): "f", np.dtype(np.complex64): "c"}


def source_of(items, tags=(), repeat=False):
    make = getattr(blocks, f"vector_source_{_SUFFIXES[items.dtype]}")
    return make(items.tolist(), repeat, 1, list(tags))


def sink_of(dtype):
    return getattr(blocks, f"vector_sink_{_SUFFIXES[np.dtype(dtype)]}")()


def run(graph, seconds=60):
    """Like graph.run(), but a hang fails the test."""
    graph.start()
    waiter = threading.Thread(target=graph.wait, daemon=True)
    waiter.start()
    waiter.join(seconds)
    hung = waiter.is_alive()
    graph.stop()
    assert not hung, "the flowgraph did not end"


def through(items, *chain, dtype=None, tags=(), chunk=None):
    """The output of `chain` for `items`, and its tags as (offset, key, value)."""
    graph, sink = gr.top_block(), sink_of(dtype or items.dtype)
    graph.connect(source_of(items, tags), *chain, sink)
    if chunk:
        for block in chain:
            block.set_max_noutput_items(chunk)
    run(graph)
    seen = [(t.offset, pmt.to_python(t.key), pmt.to_python(t.value)) for t in sink.tags()]
    return np.array(sink.data(), dtype or items.dtype), seen


def tag(offset, key, value):
    return gr.tag_utils.python_to_tag((offset, pmt.intern(key), pmt.to_pmt(value)))


def post(block, port, message):
    block._post(pmt.intern(port), pmt.to_pmt(message) if isinstance(message, dict) else message)


def json_pdu(values):
    text = values if isinstance(values, bytes) else json.dumps(values).encode()
    return pmt.cons(pmt.PMT_NIL, pmt.init_u8vector(len(text), list(text)))


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.002)


def python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, **options)


def command(*arguments, **options):
    """The `uavfso` command, in a process of its own."""
    code = "import sys; from gnuradio.uavfso.cli import main; sys.exit(main())"
    return python(code, *arguments, **options)
