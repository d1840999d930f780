import json
import os
import signal
import threading
import tracemalloc

import numpy as np
import pytest
from gnuradio import blocks, gr, uavfso
from gnuradio.uavfso.lab import SweepInterrupted, ber_sweep, scheduling
from gnuradio.uavfso.modems import Modem
from gnuradio.uavfso.physics.scenario import load_scenario
from gnuradio.uavfso.physics.theory import gain_distribution
from gnuradio.uavfso.telemetry import load_mission
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

SWEEP = {"modems": ["ook", "ldpc"], "snr_db": [8, 16, 30], "seed": 0, "max_bits": 3e6}


class Manchester(Modem):
    name, block_bits, block_chips = "manchester", 64, 128

    def encode(self, bits, knowledge):
        return np.hstack([bits, 1 - bits]).astype(np.float32)

    def decode(self, chips, knowledge, gains=None):
        return chips[:, :64] - chips[:, 64:]


@pytest.fixture(scope="module")
def alone():
    return ber_sweep(**SWEEP, workers=1)


def test_ook_matches_the_reference_values(shared_data):
    reference = json.loads((shared_data / "channel_reference.json").read_text())
    expected = {each["snr_db"]: each["ber"] for each in reference["ook_perfect_csi"]["points"]}
    for point in ber_sweep("ook", expected, fading="iid", csi=True, seed=1, min_errors=10_000):
        assert point["ber"] == pytest.approx(expected[point["snr_db"]], rel=0.03)
        assert point["theory_ber"] == pytest.approx(expected[point["snr_db"]], rel=2e-3)


@pytest.mark.parametrize("fading, snr_db", [("none", 9), ("iid", 15)])
def test_hard_hamming_matches_its_theory(fading, snr_db):
    (point,) = ber_sweep("hamming-hard", snr_db, fading=fading, csi=True, seed=1, min_errors=5000)
    assert point["ber"] == pytest.approx(point["theory_ber"], rel=0.05)


@pytest.mark.parametrize("modem, snr_db", [("ook", 14), ("viterbi", 10), ("ldpc", 13)])
def test_a_flowgraph_and_a_sweep_agree(modem, snr_db):
    bits = np.random.default_rng(0).integers(0, 2, 512_000, np.uint8)
    flowgraph, sink = gr.top_block(), blocks.vector_sink_b()
    flowgraph.connect(
        blocks.vector_source_b(bits.tolist()),
        uavfso.ae_encoder(modem, snr_db=snr_db),
        uavfso.channel(snr_db=snr_db, fading="iid", seed=1),
        uavfso.ae_decoder(modem, snr_db=snr_db),
        sink,
    )
    flowgraph.run()
    (point,) = ber_sweep(modem, snr_db, fading="iid", seed=2, min_errors=0, max_bits=bits.size)
    difference = np.mean(np.array(sink.data()) != bits) - point["ber"]
    assert abs(difference) < point["ci_high"] - point["ci_low"]


def test_counts_do_not_depend_on_the_workers(alone):
    assert ber_sweep(**SWEEP, workers=2) == alone


def test_a_sweep_moves_to_the_pool_without_changing_its_counts(alone, monkeypatch):
    monkeypatch.setattr(scheduling, "_ALONE_S", 0.02)
    assert ber_sweep(**SWEEP) == alone


def test_a_cluster_that_loses_a_worker_gives_the_same_counts(monkeypatch):
    distributed = pytest.importorskip("distributed")
    sweep = {**SWEEP, "min_errors": 0, "max_bits": 2e6}
    expected = ber_sweep(**sweep, workers=1)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        host="127.0.0.1", scheduler_kwargs={"dashboard": False}, **options
    ) as cluster:
        with distributed.Client(cluster, set_as_default=False) as client:
            victim, _ = client.run(os.getpid).values()
        merge, killed = scheduling.Point.merge, threading.Event()

        def merge_then_kill(point, counts):
            merge(point, counts)
            if point.tasks == 3 and not killed.is_set():
                os.kill(victim, signal.SIGKILL)
                killed.set()

        monkeypatch.setattr(scheduling.Point, "merge", merge_then_kill)
        assert ber_sweep(**sweep, scheduler=cluster.scheduler_address) == expected
        assert killed.is_set()


def test_an_interrupted_sweep_resumes_with_its_seed(tmp_path, monkeypatch):
    sweep = {**SWEEP, "seed": None, "workers": 1, "checkpoint": tmp_path / "counts"}
    run_task, calls = scheduling.run_task, []

    def interrupt_the_ninth(experiment, index):
        calls.append((experiment, index))
        if len(calls) == 9:
            raise KeyboardInterrupt
        return run_task(experiment, index)

    monkeypatch.setattr(scheduling, "run_task", interrupt_the_ninth)
    with pytest.raises(SweepInterrupted) as interruption:
        ber_sweep(**sweep)
    resumed = ber_sweep(**sweep)
    assert len(set(calls)) == len(calls) - 1  # only the interrupted task ran twice
    assert interruption.value.results[0] == resumed[0]
    assert resumed == ber_sweep(**{**sweep, "seed": resumed[0]["seed"], "checkpoint": None})


def test_a_checkpoint_never_lends_counts_to_other_settings(tmp_path):
    path = tmp_path / "counts"
    ber_sweep("ook", 10, fading="iid", seed=1, checkpoint=path)
    assert ber_sweep("ook", 10, seed=1, checkpoint=path) == ber_sweep("ook", 10, seed=1)


json_values = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)


@settings(
    derandomize=True,
    max_examples=50,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.data(), json_values)
def test_a_damaged_checkpoint_is_used_or_refused_but_never_overwritten(tmp_path, data, damage):
    path = tmp_path / "counts"
    path.unlink(missing_ok=True)
    sweep = {"modems": "ook", "snr_db": 5, "fading": "none", "max_bits": 512, "checkpoint": path}
    ber_sweep(**sweep, seed=1)
    node = document = json.loads(path.read_text())
    key = data.draw(st.sampled_from(sorted(node)))
    while isinstance(node[key], dict) and data.draw(st.integers(0, 4)):
        node = node[key]
        key = data.draw(st.sampled_from(sorted(node)))
    node[key] = damage
    path.write_text(text := json.dumps(document))
    try:
        (point,) = ber_sweep(**sweep, seed=1)
        assert 0 <= point["ci_low"] <= point["ci_high"] <= 1
    except ValueError as error:
        assert "not a sweep checkpoint" in str(error) and path.read_text() == text


def test_seeds_differ_unless_given():
    first, second = (ber_sweep("ook", 0, fading="iid")[0] for _ in range(2))
    assert first["seed"] != second["seed"]
    assert ber_sweep("ook", 0, fading="iid", seed=first["seed"]) == [first]


def test_the_points_of_a_curve_are_independent_of_each_other():
    points = ber_sweep("ook", [10, 10.000001, 10.000002], seed=1)
    assert len({point["errors"] for point in points}) == 3
    assert ber_sweep("ook", 10.000002, seed=1) == points[2:]


def test_memory_does_not_grow_with_the_bits():
    def peak(bits):
        tracemalloc.start()
        ber_sweep("ook", 10, fading="iid", seed=1, min_errors=0, max_bits=bits, workers=1)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1e6)
    assert peak(5e7) < 1.1 * peak(1e6)


def test_a_point_stops_on_errors_or_on_bits():
    easy, hard = ber_sweep("ook", [5, 60], fading="iid", csi=True, seed=1, max_bits=1_000_001)
    assert easy["stopped_on"] == "errors" and easy["bits"] < 200_000
    assert hard["stopped_on"] == "bits" and 0 <= hard["bits"] - 1_000_001 < 256


@pytest.mark.parametrize("modem", [Manchester(), "test_sweep:Manchester"])
def test_a_users_modem_meets_ook_theory_at_equal_energy_per_bit(modem):
    own, ook = ber_sweep([modem, "ook"], 10, per_bit=True, fading="none", seed=1, min_errors=3000)
    assert own["snr_db"] == pytest.approx(10 - 10 * np.log10(2))
    assert own["ber"] == pytest.approx(ook["theory_ber"], rel=0.06)


def test_each_result_says_whether_its_receiver_had_the_gains():
    own, ook = ber_sweep([Manchester(), "ook"], 5, csi=True, max_bits=1000)
    assert (own["csi"], ook["csi"]) == (False, True)


def test_a_swept_parameter_moves_the_snr_at_one_transmit_power():
    near, far = ber_sweep("ook", vary={"distance_m": [2000, 4500]}, fading="iid", csi=True, seed=1)
    assert near["snr_db"] - far["snr_db"] == pytest.approx(2 * (near["gain_db"] - far["gain_db"]))
    assert near["ber"] < far["ber"] and far["environment"]["distance_m"] == 4500


def test_random_environments_share_one_transmit_power():
    paper, random = load_scenario("paper"), np.random.default_rng(0)
    environments = [paper.draw_environment(random) for _ in range(3000)]
    gains = np.array([uavfso.physics.budget.link_budget(paper, e).mean_gain for e in environments])
    # In this scenario the shape of the fading hardly depends on the environment.
    fading, snrs_db = gain_distribution(paper, paper.nominal), np.arange(-40, 60)
    curve = [fading.ook_ber(float(snr_db)) for snr_db in snrs_db]
    expected = np.interp(15 + 20 * np.log10(gains / gains.mean()), snrs_db, curve).mean()
    (point,) = ber_sweep("ook", 15, random_environments=True, fading="iid", csi=True, seed=1)
    assert point["ci_low"] < expected < point["ci_high"]


def test_fog_lowers_gain_and_availability_along_a_mission():
    points = ber_sweep(
        "viterbi", 30, mission=load_mission(["fog"]), mission_steps=5, seed=1, max_bits=1e5
    )
    clear, worst = points[0], min(points, key=lambda point: point["gain_db"])
    assert (clear["time_s"], clear["snr_db"]) == (0, pytest.approx(30))
    assert worst["snr_db"] - 30 == pytest.approx(2 * (worst["gain_db"] - clear["gain_db"]))
    assert clear["availability"] > 0.95 > worst["availability"]


@pytest.mark.parametrize(
    "bad, cause",
    [
        ({"snr_db": float("nan")}, "snr_db"),
        ({"snr_db": []}, "snr_db"),
        ({"snr_db": range(10**12)}, "10,000"),
        ({"fading": "rayleigh"}, "fading"),
        ({"max_bits": 0}, "max_bits"),
        ({"workers": 0}, "workers"),
        ({"vary": {"height": [1]}}, "distance_m"),
        ({"vary": {"distance_m": [-1]}}, "distance_m"),
        ({"importance_sampling": True}, "block fading"),
        ({"modems": "ook+dqn"}, "no layers"),
        ({"modems": "ldpc", "fading": "block", "block_length": 100_003}, "multiple"),
    ],
)
def test_bad_settings_are_refused_by_name(bad, cause):
    with pytest.raises(ValueError, match=cause):
        ber_sweep(**{"modems": "ook", "snr_db": 10, **bad})
