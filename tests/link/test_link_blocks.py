import threading
import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, uavfso
from gnuradio.uavfso.link.receiver import Receiver
from gnuradio.uavfso.link.transmitter import Transmitter
from impairments import add_noise, stream_of

DATA = np.random.default_rng(0).bytes(40000)


def run(graph):
    thread = threading.Thread(target=graph.run, daemon=True)
    thread.start()
    thread.join(60)
    hung = thread.is_alive()
    graph.stop()
    assert not hung


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def pdu(data):
    return pmt.cons(pmt.make_dict(), pmt.init_u8vector(len(data), list(data)))


def stored(debug):
    return [debug.get_message(index) for index in range(debug.num_messages())]


@pytest.mark.parametrize(("size", "subcarrier"), [(0, False), (1, True), (40000, False)])
def test_a_byte_stream_arrives_to_its_last_byte(size, subcarrier):
    graph, sink = gr.top_block(), blocks.vector_sink_b()
    graph.connect(
        blocks.vector_source_b(list(DATA[:size])),
        transmitter := uavfso.link_tx("conv9", 2.5, subcarrier=subcarrier),
        receiver := uavfso.link_rx("conv9", 2.5, subcarrier=subcarrier),
        sink,
    )
    run(graph)
    assert bytes(sink.data()) == DATA[:size]
    assert receiver.receiver.ended and not receiver.error and not transmitter.error


def test_packets_arrive_without_waiting_for_more_and_bad_ones_are_ignored():
    graph, debug = gr.top_block(), blocks.message_debug()
    transmitter = uavfso.link_tx("conv9", interleaver_ms=0, content="packets")
    receiver = uavfso.link_rx("conv9")
    graph.connect(transmitter, receiver)
    graph.msg_connect(receiver, "packets", debug, "store")
    graph.start()
    packets = [b"first", b"", DATA[:3000], b"last"]
    try:
        for count, packet in enumerate(packets, 1):
            for message in (pmt.PMT_T, pdu(bytes(70000)), pdu(packet)):
                transmitter._post(pmt.intern("packets"), message)
            wait_for(lambda count=count: debug.num_messages() == count)
        transmitter._post(pmt.intern("packets"), pmt.PMT_EOF)
        wait_for(lambda: receiver.receiver.ended)
    finally:
        graph.stop()
        graph.wait()
    assert [bytes(pmt.u8vector_elements(pmt.cdr(m))) for m in stored(debug)] == packets


def test_continuous_mode_fills_the_gaps_with_empty_frames():
    graph, sink = gr.top_block(), blocks.vector_sink_f()
    transmitter = uavfso.link_tx("conv9", interleaver_ms=0, content="packets", continuous=True)
    graph.connect(transmitter, blocks.head(4, 200_000), sink)
    run(graph)
    receiver = Receiver("conv9")
    assert stream_of(receiver.receive(np.float32(sink.data()))) is None
    assert receiver.frames_heard >= 5


def test_a_hole_is_tagged():
    samples = Transmitter("conv9", interleaver_ms=0).transmit(DATA[:5000])
    samples[80_000:100_000] = 0
    graph, sink = gr.top_block(), blocks.vector_sink_b()
    graph.connect(blocks.vector_source_f(samples), uavfso.link_rx("conv9"), sink)
    run(graph)
    assert bytes(sink.data()) == DATA[:1000] + DATA[1500:5000]
    assert [(tag.offset, pmt.to_python(tag.value)) for tag in sink.tags()] == [(1000, 500)]


def test_a_sink_flushes_a_recording_that_stops_short():
    samples = Transmitter("conv9", interleaver_ms=0).transmit(b"tail")[: 4 * (256 + 8832)]
    graph, debug, receiver = gr.top_block(), blocks.message_debug(), uavfso.link_rx("conv9")
    graph.connect(blocks.vector_source_f(samples), receiver)
    graph.msg_connect(receiver, "packets", debug, "store")
    run(graph)
    (message,) = stored(debug)
    assert pmt.to_python(pmt.car(message)) == {"offset": 0, "end": True}


def test_status_drives_the_controller_and_its_config_comes_back():
    transmitter = Transmitter(content="prbs", interleaver_ms=20)
    samples = add_noise(np.concatenate(list(transmitter.group())), 22, 4, np.random.default_rng(1))
    graph, debug = gr.top_block(), blocks.message_debug()
    receiver, controller = uavfso.link_rx(), uavfso.dqn_controller("csi")
    graph.connect(blocks.vector_source_f(samples, True), receiver)
    graph.msg_connect(receiver, "status", controller, "env")
    graph.msg_connect(receiver, "status", debug, "store")
    graph.msg_connect(controller, "config", receiver, "config")
    graph.msg_connect(controller, "config", configs := blocks.message_debug(), "store")
    graph.start()
    try:
        wait_for(lambda: configs.num_messages() and debug.num_messages())
        wait_for(lambda: receiver.receiver.knowledge.decoder_layers is not None)
    finally:
        graph.stop()
        graph.wait()
    assert pmt.to_python(stored(configs)[0])["snr_db"] == pytest.approx(22, abs=1)
    status = pmt.to_python(stored(debug)[0])["status"]
    assert status["locked"] and status["ber"] == 0
    assert {"fade_depth_db", "frame_loss", "scintillation_index"} < status.keys()
