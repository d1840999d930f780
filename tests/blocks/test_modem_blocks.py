import math

import numpy as np
import pmt
import pytest
from flowgraphs import json_pdu, post, run, sink_of, source_of, tag, through, wait_until
from gnuradio import blocks, gr, uavfso
from gnuradio.uavfso.modems import modem_names


def random_bits(count):
    return np.random.default_rng(count).integers(0, 2, count, np.uint8)


def clean_link(model="default", **options):
    channel = uavfso.channel(snr_db=math.inf, fading="none")
    return uavfso.ae_encoder(model), channel, uavfso.ae_decoder(model, **options)


@pytest.mark.parametrize("model", ["default", "paper"])
@pytest.mark.parametrize("count", [0, 1, 63, 65, 100_003])
def test_streams_come_out_whole(model, count):
    bits = random_bits(count)
    assert np.array_equal(through(bits, *clean_link(model))[0], bits)


@pytest.mark.parametrize("value", [0, 1])
def test_constant_data_keeps_to_the_power_limit(value):
    bits = np.full(1280, value, np.uint8)
    chips = through(bits, uavfso.ae_encoder(), dtype="f")[0]
    assert set(chips) == {0, 1} and chips.mean() <= 0.5
    assert np.array_equal(through(bits, *clean_link())[0], bits)


@pytest.mark.parametrize("model", [m for m in modem_names() if not m.startswith(("fcn", "cnn"))])
def test_every_modem_works_in_a_flowgraph_with_gains(model):
    modem, bits = uavfso.load_modem(model), random_bits(3001)
    channel = uavfso.channel(snr_db=math.inf, fading="none", gain_output=modem.takes_gains)
    decoder = uavfso.ae_decoder(modem, snr_db=math.inf, output="llr", gains=modem.takes_gains)
    graph, sink = gr.top_block(), sink_of("f")
    graph.connect(source_of(bits), uavfso.ae_encoder(modem), channel, decoder, sink)
    if modem.takes_gains:
        graph.connect((channel, 1), (decoder, 1))
    run(graph)
    assert np.array_equal(np.array(sink.data()) > 0, bits)


@pytest.mark.parametrize("model", ["default", "hamming"])
def test_tags_keep_their_place(model):
    offsets = [0, 1, 127, 128, 5003, 9000]
    tags = [tag(offset, "mark", offset) for offset in offsets]
    seen = through(random_bits(9001), *clean_link(model), tags=tags)[1]
    assert seen == [(offset, "mark", offset) for offset in offsets]
    encoder = uavfso.ae_encoder(model)
    on_chips = through(random_bits(9001), encoder, dtype="f", tags=tags)[1]
    places = [offset for offset, key, _ in on_chips if key == "mark"]
    assert places == [int(offset / encoder.modem.rate) for offset in offsets]


def test_scheduled_changes_apply_at_the_next_block_and_lose_no_bit():
    encoder, channel, decoder = clean_link()
    for sample, layers in ((1000, [0]), (5120, []), (9000, [1])):
        config = {"encoder_layers": layers, "decoder_layers": layers, "sample": sample}
        post(encoder, "config", json_pdu(config))
        post(decoder, "config", config | {"sample": sample + 2048, "cn2": 5e-15})
        post(channel, "env", {"visibility_m": sample + 3000, "sample": sample})
    bits = random_bits(20_001)
    received, tags = through(bits, encoder, channel, decoder)
    assert np.array_equal(received, bits)

    def changes(key):
        return [(offset, value[key]) for offset, _, value in tags if key in value]

    assert changes("encoder_layers") == [(512, [0]), (2560, []), (4608, [1])]
    assert changes("decoder_layers") == [(1536, [0]), (3584, []), (5632, [1])]


def test_a_bad_layer_is_logged_and_ignored(capfd):
    encoder, channel, decoder = clean_link()
    post(decoder, "config", {"decoder_layers": [0, 99]})
    post(decoder, "config", {"decoder_layers": "all"})
    bits = random_bits(500)
    assert np.array_equal(through(bits, encoder, channel, decoder)[0], bits)
    log = "".join(capfd.readouterr())
    assert "names layer 99" in log and "list of layer indices" in log


@pytest.mark.parametrize("snr_db", [None, 20])
def test_bad_samples_spoil_only_their_own_block(snr_db):
    bits = random_bits(1280)
    chips = through(bits, uavfso.ae_encoder(), dtype="f")[0]
    chips[[300, 600, 900]] = np.nan, np.inf, -3e38
    llrs = through(chips, uavfso.ae_decoder(snr_db=snr_db, output="llr"))[0]
    assert np.isfinite(llrs).all()
    assert set(np.flatnonzero((llrs > 0) != bits) // 128) <= {1, 2, 3}


def test_a_cut_stream_gives_its_whole_blocks():
    chips = through(random_bits(512), uavfso.ae_encoder(), dtype="f")[0]
    received = through(chips[:1000], uavfso.ae_decoder(), dtype=np.uint8)[0]
    assert np.array_equal(received, random_bits(512)[:384])


def test_controller_publishes_only_significant_changes():
    graph, controller, store = gr.top_block(), uavfso.dqn_controller(), blocks.message_debug()
    graph.msg_connect(controller, "config", store, "store")
    graph.start()
    for distance in (3000.0, 3001.0, math.nan, 3010.0, 4500.0, 4499.0, 50_000.0):
        post(controller, "env", {"distance_m": distance})
    wait_until(lambda: store.num_messages() >= 3)
    graph.stop(), graph.wait()
    configs = [pmt.to_python(store.get_message(i)) for i in range(store.num_messages())]
    assert [config["distance_m"] for config in configs] == [3000, 4500, 50_000]
    depth = uavfso.load_modem("default").decoder_depth
    assert configs[-1]["decoder_layers"] == list(range(depth))
    assert "snr_db" not in configs[0]


def test_a_flowgraph_with_a_controller_ends_with_its_stream():
    encoder, channel, decoder = clean_link()
    graph, sink, controller = gr.top_block(), sink_of("B"), uavfso.dqn_controller(snr_db=30)
    graph.connect(source_of(random_bits(999)), encoder, channel, decoder, sink)
    for end in (encoder, decoder):
        graph.msg_connect(controller, "config", end, "config")
    run(graph)
    assert np.array_equal(sink.data(), random_bits(999))
    assert (
        len(encoder.layers + decoder.layers)
        < decoder.modem.decoder_depth + decoder.modem.encoder_depth
    )


def test_bad_arguments(tmp_path):
    damaged = tmp_path / "damaged.safetensors"
    damaged.write_bytes(b"\x10" + bytes(40))
    for block in (uavfso.ae_encoder, uavfso.ae_decoder, uavfso.dqn_controller):
        with pytest.raises(ValueError, match="damaged.safetensors"):
            block(str(damaged))
        with pytest.raises(ValueError, match="best"):
            block("best")
    with pytest.raises(ValueError, match="output must be one of bits, llr"):
        uavfso.ae_decoder(output="soft")
    with pytest.raises(ValueError, match="takes no gains"):
        uavfso.ae_decoder(gains=True)
