"""The ways in which Python blocks crash or hang a flowgraph, none of which may happen."""

import gc
import math
import runpy
import weakref
from pathlib import Path

import numpy as np
from flowgraphs import post, run, sink_of, source_of, through, wait_until
from gnuradio import blocks, gr, uavfso
from gnuradio.uavfso.blocks.base import Block

ONES = np.ones(100, np.float32)


class Faulty(Block):
    def __init__(self):
        super().__init__("faulty", [np.float32], [np.float32])
        self.listen("in", lambda values: 1 / 0)

    def process(self, inputs, outputs):
        raise RuntimeError("out of order")


def test_exceptions_in_work_and_lambda_handlers_do_not_hang(capfd):
    block = Faulty()
    post(block, "in", {"any": 1})
    assert through(ONES, block)[0].size == 0
    assert isinstance(block.error, RuntimeError)
    log = "".join(capfd.readouterr())
    assert "out of order" in log and "division by zero" in log


def quiet_channel():
    return uavfso.channel(snr_db=math.inf, fading="none")


def test_unreferenced_blocks_survive_and_are_released_afterwards():
    class Wrapper(gr.hier_block2):
        def __init__(self):
            signature = gr.io_signature(1, 1, 4)
            super().__init__("wrapper", signature, signature)
            self.connect(self, quiet_channel(), self)

    graph, sink, block = gr.top_block(), sink_of("f"), quiet_channel()
    watch = weakref.ref(block)
    graph.connect(source_of(ONES), block, Wrapper(), quiet_channel(), sink)
    del block
    quiet_channel(), gc.collect()
    run(graph)
    assert np.array_equal(sink.data(), ONES)
    del graph, sink
    gc.collect(), quiet_channel(), gc.collect()
    assert watch() is None


def endless_link(graph, model):
    tester, controller = uavfso.ber_sink(), uavfso.dqn_controller(snr_db=30)
    encoder, decoder = uavfso.ae_encoder(model), uavfso.ae_decoder(model)
    graph.connect(uavfso.prbs_source(), encoder, quiet_channel(), decoder, tester)
    if model == "default":
        graph.msg_connect(controller, "config", encoder, "config")
        graph.msg_connect(controller, "config", decoder, "config")
    return tester


def wait_for_more(*testers):
    for tester in testers:
        before = tester.counts()["bits"]
        wait_until(lambda tester=tester, before=before: tester.counts()["bits"] > before)


def test_start_stop_cycles():
    graph = gr.top_block()
    tester = endless_link(graph, "default")
    for _ in range(200):
        graph.start(4096)
        graph.stop(), graph.wait()
    graph.start()
    wait_for_more(tester)
    graph.stop(), graph.wait()


def test_links_side_by_side_stay_aligned_across_lock_and_unlock():
    graph = gr.top_block()
    testers = [endless_link(graph, model) for model in ("default", "default", "hamming")]
    graph.start()
    for _ in range(5):
        wait_for_more(*testers)
        graph.lock()
        graph.connect(blocks.null_source(1), blocks.head(1, 10), blocks.null_sink(1))
        graph.unlock()
    wait_for_more(*testers)
    graph.stop(), graph.wait()
    # GNU Radio drops what its buffers hold at each unlock, which is a slip and no more.
    assert all(t.counts()["errors"] == 0 and t.counts()["slips"] <= 5 for t in testers)


def test_short_soak():
    soak = runpy.run_path(str(Path(__file__).parents[2] / "bench" / "soak.py"))["soak"]
    result = soak(2_000_000)
    assert (result["bits"], result["errors"], result["slips"]) == (2_000_000, 0, 0)
    assert result["messages"] > 10
