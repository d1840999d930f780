import numpy as np
import pmt
import pytest
from flowgraphs import run, sink_of, source_of, through
from gnuradio import blocks, gr, uavfso
from gnuradio.uavfso.link.prbs import TAPS, BerTester, Prbs, prbs_bits
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal


def flipped(bits, probability, seed=0):
    return bits ^ (np.random.default_rng(seed).random(bits.size) < probability).astype(np.uint8)


def counted(received, order=15, cuts=()):
    tester = BerTester(order)
    for piece in np.split(received, sorted(cuts)):
        tester.feed(piece)
    tester.finish()
    return tester.bits, tester.errors, tester.slips


@pytest.mark.parametrize("order", TAPS)
def test_sequence_is_scipys(order):
    expected = signal.max_len_seq(order, length=50_000, taps=[order - TAPS[order]])[0]
    source = Prbs(order)
    assert np.array_equal(np.concatenate([source.take(n) for n in (3, 0, 997, 49_000)]), expected)
    assert np.array_equal(prbs_bits(order, 12_345, 100), expected[12_345:12_445])


@settings(max_examples=80)
@given(
    order=st.sampled_from(list(TAPS)),
    delay=st.integers(0, 5000),
    ber=st.sampled_from([0, 1e-3, 0.05]),
    blackout=st.sampled_from(["zeros", "ones", "noise"]),
    cuts=st.lists(st.integers(0, 60_000), max_size=5),
)
def test_count_equals_an_offline_comparison(order, delay, ber, blackout, cuts):
    sent = Prbs(order).take(50_003)
    received = flipped(sent, ber)
    fill = {"zeros": 0, "ones": 1, "noise": flipped(sent[:10_000], 0.5, 1)}
    received[20_000:30_000] = fill[blackout]
    delayed = np.concatenate([np.zeros(delay, np.uint8), received])
    assert counted(delayed, order, cuts) == (sent.size, np.count_nonzero(received != sent), 0)


def test_a_fade_at_the_very_start_is_counted():
    sent = Prbs().take(30_000)
    received = np.concatenate([flipped(sent[:5000], 0.5), sent[5000:]])
    assert counted(received) == (30_000, np.count_nonzero(received != sent), 0)


def test_locks_at_a_high_ber_mid_sequence_and_on_a_short_stream():
    sent = prbs_bits(15, 777, 30_000)
    received = flipped(sent, 0.15)
    bits, errors, slips = counted(received)
    assert bits > 29_900 and slips == 0 and errors == np.count_nonzero((received != sent)[-bits:])
    assert counted(sent[:300]) == (300, 0, 0)


@pytest.mark.parametrize("order", [7, 31])
def test_never_locks_to_noise_or_a_stuck_line(order):
    silence = np.zeros(100_000, np.uint8)
    for stream in (silence, silence + 1, flipped(silence, 0.5), flipped(silence, 0.1)):
        assert counted(stream, order) == (0, 0, 0)


@pytest.mark.parametrize("lost", [1, 128, -1, -500])
def test_relocks_after_a_slip(lost):
    sent = Prbs().take(60_000)
    received = np.concatenate([sent[:25_000], sent[25_000 + lost :]])
    assert counted(received) == (received.size, 0, 1)


def test_block_reports_by_message_and_stream():
    sent = Prbs().take(250_000)
    received = flipped(sent, 0.01)
    graph, reports, sinks = gr.top_block(), blocks.message_debug(), [sink_of("f") for _ in range(3)]
    tester = uavfso.ber_sink(interval=100_000, stream_output=True)
    graph.connect(source_of(received), blocks.delay(1, 70_000), tester)
    for port, sink in enumerate(sinks):
        graph.connect((tester, port), sink)
    graph.msg_connect(tester, "report", reports, "store")
    run(graph)
    wrong = np.cumsum(received != sent)
    bits = np.array([30_000, 130_000, 230_000])
    assert [list(sink.data()) for sink in sinks[1:]] == [list(wrong[bits - 1]), list(bits)]
    assert sinks[0].data() == pytest.approx(wrong[bits - 1] / bits)
    last = pmt.to_python(reports.get_message(reports.num_messages() - 1))
    assert last == tester.counts()
    assert (last["bits"], last["errors"], last["locked"]) == (250_000, wrong[-1], True)
    tester.reset()
    assert tester.counts()["bits"] == 0


def test_source_block_ends_where_told():
    graph, sink = gr.top_block(), sink_of(np.uint8)
    graph.connect(uavfso.prbs_source(9, 100_003), sink)
    run(graph)
    assert np.array_equal(sink.data(), Prbs(9).take(100_003))
    assert (
        through(np.zeros(10, np.uint8), uavfso.ber_sink(stream_output=True), dtype="f")[0].size == 0
    )
