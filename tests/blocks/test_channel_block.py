import math

import numpy as np
import pmt
import pytest
from flowgraphs import json_pdu, post, run, sink_of, source_of, tag, through
from gnuradio import gr, uavfso
from gnuradio.uavfso.blocks.messages import Update, to_dict, to_pmt
from gnuradio.uavfso.physics.channel import FADING_MODES
from hypothesis import given
from hypothesis import strategies as st
from reference import REFERENCE, assert_binomial

ONES = np.ones(5000, np.float32)


def test_ook_matches_the_reference_curve():
    bits = np.random.default_rng(0).integers(0, 2, 400_000).astype(np.float32)
    for point in REFERENCE["ook_perfect_csi"]["points"]:
        channel = uavfso.channel(snr_db=point["snr_db"], fading="iid", gain_output=True, seed=1)
        graph, samples, gains = gr.top_block(), sink_of(np.float32), sink_of(np.float32)
        graph.connect(source_of(bits), channel, samples)
        graph.connect((channel, 1), gains)
        run(graph)
        decided = np.array(samples.data()) > np.array(gains.data()) / 2
        assert_binomial(np.count_nonzero(decided != bits), bits.size, point["ber"])


@pytest.mark.parametrize("fading", FADING_MODES)
@pytest.mark.parametrize("chunk, sample_type", [(13, "float"), (None, "float"), (999, "complex")])
def test_block_equals_array_through_a_scheduled_change(fading, chunk, sample_type):
    x = np.random.default_rng(1).random(9001).astype("f" if sample_type == "float" else "F")
    block = uavfso.channel("uav", snr_db=15, fading=fading, seed=0, sample_type=sample_type)
    post(block, "env", {"distance_m": 4000.0, "sample": 4321})
    y, tags = through(x, block, chunk=chunk, tags=[tag(77, "mark", 1)])

    array = uavfso.Channel("uav", snr_db=15, fading=fading, seed=0)
    before = array(x[:4321])
    array.update({"distance_m": 4000})
    assert np.array_equal(y, np.concatenate([before, array(x[4321:])]))
    state = array.environment.as_dict() | {"snr_db": array.snr_db}
    assert sorted(tags, key=lambda each: each[0]) == [(77, "mark", 1), (4321, "env", state)]


def after_messages(*messages):
    block = uavfso.channel(snr_db=math.inf, fading="none")
    for message in messages:
        post(block, "env", message)
    return through(ONES, block)[0]


@pytest.mark.parametrize(
    "message",
    [
        {"distance_m": 4000},
        pmt.cons(pmt.intern("distance_m"), pmt.from_double(4000)),
        pmt.cons(pmt.intern("distance_m"), pmt.from_long(4000)),
        json_pdu({"distance_m": 4e3, "cn2": None}),
        pmt.cons(pmt.to_pmt({"from": "socket"}), pmt.cdr(json_pdu({"distance_m": 4000}))),
        to_pmt({"distance_m": np.float32(4000), "status": {"locked": np.True_}}),
    ],
    ids=range(6),
)
def test_every_message_form(message):
    gains = [uavfso.link_budget("paper", {"distance_m": z}).mean_gain for z in (4000, 3000)]
    assert after_messages(message) == pytest.approx(gains[0] / gains[1] * ONES)


def test_bad_messages_are_logged_and_change_nothing(capfd):
    causes = {
        "not nan": {"distance_m": math.nan},
        "not -5": {"visibility_m": 3000, "distance_m": -5},
        "unknown key 'fog'": {"fog": 1},
        "snr_db must be": {"distance_m": 10, "snr_db": "high"},
        "sample must be": {"distance_m": 10, "sample": -1},
        "does not hold JSON": json_pdu(b"{\xff"),
        "not [1, 2]": json_pdu([1, 2]),
        "not None": pmt.PMT_NIL,
        "not 3.0": pmt.from_double(3),
    }
    assert np.array_equal(after_messages(*causes.values()), ONES)
    log = "".join(capfd.readouterr())
    assert [cause for cause in causes if cause not in log] == []


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)
KEYS = st.sampled_from(["distance_m", "cn2", "snr_db", "sample", "decoder_layers", "status", "x"])


@given(st.dictionaries(KEYS, JSON, max_size=3) | JSON | st.binary(max_size=30))
def test_any_pdu_is_read_or_refused(content):
    try:
        update = Update.read(to_dict(json_pdu(content)), with_layers=True)
    except ValueError as error:
        assert str(error)
    else:
        assert all(map(math.isfinite, update.environment.values()))
        assert (
            update.environment.items()
            <= {k: float(v or 0) for k, v in content.items() if k in update.environment}.items()
        )


def test_setters_and_trace_files(tmp_path):
    np.save(tmp_path / "trace.npy", [2.0, 2.0])
    block = uavfso.channel(gain_trace=tmp_path / "trace.npy", trace_rate=100, normalize=False)
    block.set_snr_db(math.inf)
    with pytest.raises(ValueError, match="distance_m"):
        block.set_environment({"distance_m": -1})
    assert through(ONES, block)[0] == pytest.approx(2 * ONES)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"scenario": "moon"}, "scenario must be one of paper"),
        ({"fading": "slow"}, "fading must be one of correlated"),
        ({"environment": {"range": 3}}, "unknown key 'range'"),
        ({"environment": 3}, "must be a dict"),
        ({"snr_db": math.nan}, "snr_db"),
        ({"sample_rate": 0}, "sample_rate"),
        ({"samples_per_chip": 0}, "samples_per_chip"),
        ({"seed": 1.5}, "seed"),
        ({"scenario": "led", "sample_type": "complex"}, "needs real samples"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        uavfso.channel(**arguments)
