import socket
import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, uavfso

LOOPBACK = "127.0.0.1"


def wait_for(condition, meanwhile=lambda: None):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "nothing happened"
        meanwhile()
        time.sleep(0.01)


def stored(store):
    return [pmt.to_python(store.get_message(index)) for index in range(store.num_messages())]


def replay(chunk):
    """A PRBS through the learned modem, as two missions pass in 60,000 chips."""
    graph = gr.top_block()
    source = uavfso.environment_source(["fog", "gusts"], 1e5, update_rate=50, speed=100)
    link = {"scenario": "uav", "snr_db": 14}
    controller, encoder = uavfso.dqn_controller(**link), uavfso.ae_encoder(**link, engine="eager")
    channel = uavfso.channel(**link, sample_rate=1e5, seed=3)
    decoder, chips, bits = (
        uavfso.ae_decoder(**link, engine="eager"),
        blocks.vector_sink_f(),
        blocks.vector_sink_b(),
    )
    graph.connect(uavfso.prbs_source(bits=32_768), encoder, channel, decoder, bits)
    graph.connect(channel, chips)
    for listener in (channel, controller):
        graph.msg_connect(source, "env", listener, "env")
    for listener in (encoder, decoder):
        graph.msg_connect(controller, "config", listener, "config")
    graph.run(chunk)
    tags = {tag.offset: pmt.to_python(tag.value) for tag in chips.tags() if str(tag.key) == "env"}
    return np.array(bits.data()), tags


def test_a_replay_is_exact_and_gives_the_same_errors_twice():
    from gnuradio.uavfso.link.prbs import Prbs

    (bits, tags), (again, _) = replay(1 << 20), replay(4096)
    assert list(tags) == list(range(0, 60_001, 2000))
    assert tags[30_000]["visibility_m"] == pytest.approx(10_000 / np.sqrt(10))
    assert (bits != Prbs().take(32_768)).any()
    np.testing.assert_array_equal(bits, again)


def test_setters_publish_and_a_bad_value_is_dropped():
    graph, store = gr.top_block(), blocks.message_debug()
    source = uavfso.environment_source(environment={"cn2": 1e-15, "distance_m": None})
    graph.msg_connect(source, "env", store, "store")
    graph.start()
    try:
        source.set_environment({"distance_m": -1})
        source.set_environment({"distance_m": 500})
        wait_for(lambda: store.num_messages() >= 2)
    finally:
        graph.stop()
        graph.wait()
    assert stored(store) == [{"cn2": 1e-15, "sample": 0}, {"distance_m": 500}]


class Drone:
    """Sends MAVLink to a port on loopback, from a point north of 45 N, 7 E."""

    def __init__(self, sender, port):
        mavlink = pytest.importorskip("pymavlink.dialects.v20.common")
        self.write = lambda data: sender.sendto(data, (LOOPBACK, port))
        self.link = mavlink.MAVLink(self, 1, 1)
        self.boot_ms = 500_000

    def report(self, north_m, roll_rad):
        latitude = round((45 + north_m / 111_131.8) * 1e7)
        for sign in (1, -1):
            self.boot_ms += 5
            self.link.attitude_send(self.boot_ms, sign * roll_rad, 0, 0, 0, 0, 0)
        self.link.global_position_int_send(self.boot_ms, latitude, 70_000_000, 0, 0, 0, 0, 0, 0)
        self.link.global_position_int_send(self.boot_ms, 0, 0, 0, 0, 0, 0, 0, 0)
        self.link.attitude_send(self.boot_ms, float("nan"), 0, 0, 0, 0, 0)
        self.write(b"\xfd\xff\0\0\0\1\1\x1e\0\0" + np.random.default_rng(self.boot_ms).bytes(99))


def test_channel_and_controller_follow_live_mavlink_through_garbage_silence_and_a_reboot():
    pytest.importorskip("pymavlink")
    graph, statuses, configs = gr.top_block(), blocks.message_debug(), blocks.message_debug()
    source = uavfso.environment_source(
        "udp:0", update_rate=50, stale_after_s=0.5, ground_station=(45, 7, 0)
    )
    channel, controller = uavfso.channel("uav", seed=1), uavfso.dqn_controller(scenario="uav")
    throttle = blocks.throttle(gr.sizeof_float, 1e6)
    graph.connect(blocks.null_source(4), throttle, channel, blocks.null_sink(4))
    for listener in (channel, controller):
        graph.msg_connect(source, "env", listener, "env")
    graph.msg_connect(source, "status", statuses, "store")
    graph.msg_connect(controller, "config", configs, "store")

    def follows(distance_m, sigma_a_rad):
        state, config = channel.link.environment, [{"distance_m": 0}, *stored(configs)][-1]
        return (
            state.distance_m == pytest.approx(distance_m, abs=0.1)
            and state.sigma_a_rad == pytest.approx(sigma_a_rad, rel=0.02)
            and config["distance_m"] == pytest.approx(distance_m, abs=0.1)
        )

    def status_is(status):
        return stored(statuses)[-1:] == [{"status": status}]

    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        drone = Drone(sender, source.live.port)
        graph.start()
        try:
            wait_for(lambda: follows(1500, 0.003 / np.sqrt(2)), lambda: drone.report(1500, 0.03))
            wait_for(lambda: status_is("stale"), lambda: drone.write(b"garbage"))
            sent = channel.nitems_written(0)
            wait_for(lambda: channel.nitems_written(0) > sent)
            assert follows(1500, 0.003 / np.sqrt(2))
            graph.lock()
            graph.unlock()
            drone.boot_ms = 0
            wait_for(lambda: follows(4500, 0.006 / np.sqrt(2)), lambda: drone.report(4500, 0.06))
            wait_for(lambda: status_is("live"), lambda: drone.report(4500, 0.06))
        finally:
            graph.stop()
            graph.wait()
        assert (channel.error, source.error) == (None, None)
    with socket.socket(type=socket.SOCK_DGRAM) as successor:
        successor.bind((LOOPBACK, source.live.port))  # stop() has released it
        with pytest.raises(OSError, match=f"cannot listen on {LOOPBACK}"):
            uavfso.environment_source(f"udp:{source.live.port}")
