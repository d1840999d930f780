import zlib

import numpy as np
import pytest
from gnuradio.uavfso.link import frame
from gnuradio.uavfso.link.cells import Cell, CellWriter, PacketReader
from gnuradio.uavfso.link.codec import Interleaver, encoder_print
from gnuradio.uavfso.link.frame import Header
from gnuradio.uavfso.link.transmitter import Transmitter
from gnuradio.uavfso.link.waveform import Shaper
from gnuradio.uavfso.modems import Knowledge, load_modem
from gnuradio.uavfso.physics.scenario import load_scenario
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

quick = settings(derandomize=True, deadline=None, max_examples=60)
flag = st.integers(0, 1)
headers = st.builds(
    Header,
    st.just(frame.VERSION),
    st.integers(0, 2),
    flag,
    flag,
    flag,
    st.integers(0, 255),
    st.integers(0, 4095),
    st.integers(1, frame.MAX_DEPTH),
    st.integers(0, frame.STREAMS - 1),
    st.integers(0, frame.SEQUENCES - 1),
    st.integers(0, 2**20 - 1),
)


@quick
@given(headers, st.integers(0, 127))
def test_header_survives_coding_and_its_crc_catches_a_flipped_bit(header, bit):
    chips = frame.sync_words([header])[0, frame.PREAMBLE_CHIPS :]
    llrs = 4 * frame.signs_of(chips)
    llrs[:256] = 0
    assert frame.read_header(llrs) == header
    damaged = bytearray(header.pack())
    damaged[bit // 8] ^= 1 << bit % 8
    assert Header.unpack(bytes(damaged)) is None


@given(st.binary(min_size=11, max_size=11), st.integers(0, 15))
def test_any_header_with_a_good_crc_is_refused_or_usable(rest, nibble):
    fields = bytes([frame.VERSION << 4 | nibble]) + rest
    raw = fields + zlib.crc32(fields).to_bytes(4, "big")
    if header := Header.unpack(raw):
        assert header.pack() == raw
        assert header.group >= 0 and frame.CONTENTS[header.content]


@given(st.binary(max_size=80))
def test_any_cell_with_a_good_crc_is_refused_or_usable(body):
    raw = body + zlib.crc32(body, 7).to_bytes(4, "big")
    assert Cell.unpack(raw, 8) is None
    if cell := Cell.unpack(raw, 7):
        assert sum(map(len, PacketReader().feed(cell))) <= len(cell.data) <= len(raw) - 12


@quick
@given(st.lists(st.binary(max_size=90), max_size=12), st.sets(st.integers(0, 25), max_size=4))
def test_exactly_the_packets_untouched_by_a_lost_cell_arrive(packets, lost):
    writer, reader, capacity = CellWriter(), PacketReader(), 20
    expected, start = [], 0
    for packet in packets:
        writer.add_packet(packet)
        stop = start + 2 + len(packet)
        if lost.isdisjoint(range(start // capacity, (stop - 1) // capacity + 1)):
            expected.append(packet)
        start = stop
    received = []
    for index in range(-(-start // capacity)):
        cell = Cell.unpack(writer.take(capacity, False).pack(capacity + 12, 1), 1)
        received += [] if index in lost else reader.feed(cell)
    assert received == expected


@pytest.mark.parametrize("depth", [1, 2, 23, 100])
def test_interleaver_spreads_each_codeword_over_the_group(depth):
    size = depth * frame.PAYLOAD_CHIPS
    interleaver, items = Interleaver(size), np.arange(size)
    spread = interleaver.spread(items)
    assert np.array_equal(interleaver.gather(spread), items)
    # A blackout of a twentieth of the group hits a like share of every codeword, in no long run.
    erased = np.isin(items, spread[: size // 20]).reshape(-1, 256)
    assert erased.sum(axis=1).max() < 36
    for order in (np.arange(256), np.arange(256) * 99 % 256):
        assert sliding_window_view(erased[:, order], 18, axis=1).sum(axis=2).max() < 11


@quick
@given(st.integers(20, 160), st.lists(st.floats(0, 1, width=32), min_size=2, max_size=40))
def test_each_sample_is_the_mean_of_the_waveform_over_its_time(tenths, levels):
    levels = np.float32(levels)
    shaper = Shaper(tenths / 10, "rectangular", 0)
    samples = np.concatenate([shaper(levels[:1]), shaper(levels[1:])])
    fine = np.repeat(levels, tenths)
    assert len(fine) // 10 - len(samples) in (0, 1)
    assert samples == pytest.approx(fine[: 10 * len(samples)].reshape(-1, 10).mean(1), abs=1e-5)


@pytest.mark.parametrize("pulse", ["rectangular", "smooth"])
@pytest.mark.parametrize(
    ("low", "high", "idle", "ending"),
    [(0.1, 0.3, None, 0.1), (-0.7, 0.7, None, 0), (0, 1, 0.5, 0.5)],
)
def test_output_stays_in_range_and_ends_idle(pulse, low, high, idle, ending):
    options = {"low": low, "high": high, "idle": idle, "pulse": pulse}
    samples = Transmitter("conv9", 3.7, interleaver_ms=0, **options).transmit(bytes(900))
    assert low <= float(samples.min()) < low + 1e-5 and high - 1e-5 < float(samples.max()) <= high
    assert samples[-100:] == pytest.approx(ending, abs=1e-6)
    assert samples[2000:60000].mean() == pytest.approx((low + high) / 2, abs=0.02 * (high - low))


def test_framing_takes_under_a_tenth_of_the_chips():
    transmitter = Transmitter("conv9", 2)
    size = 2**20
    assert 1 - 16 * size / (len(transmitter.transmit(bytes(size))) / 2) < 0.1


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({"sps": 1.9}, "sps"),
        ({"sample_rate": 0}, "sample_rate"),
        ({"interleaver_ms": 1e9}, "interleaver_ms"),
        ({"low": 1, "high": 0}, "high"),
        ({"idle": 2}, "idle"),
        ({"low": -1, "subcarrier": True}, "low"),
        ({"pulse": "sinc"}, "pulse"),
    ],
)
def test_bad_settings_are_named(options, word):
    with pytest.raises(ValueError, match=word):
        Transmitter("ook", **options)


RELEASED_PRINTS = {
    "cnn": 297,
    "cnn-csi": 2972,
    "csi": 1001,
    "default": 1001,
    "fcn": 1122,
    "fcn-csi": 2809,
    "paper": 1083,
    "paper-noenv": 1967,
}


@pytest.mark.parametrize("name", RELEASED_PRINTS)
def test_a_shipped_model_still_answers_to_the_headers_in_old_recordings(name):
    scenario = load_scenario("paper")
    knowledge = Knowledge(scenario, scenario.nominal)
    assert encoder_print(load_modem(name), knowledge) == RELEASED_PRINTS[name]
