import time

import numpy as np
import pytest
import torch
from gnuradio.uavfso.modems import Knowledge
from gnuradio.uavfso.modems.learned import load_model
from gnuradio.uavfso.physics.scenario import load_scenario

UAV = load_scenario("uav")
CHIPS = np.random.default_rng(0).normal(0.5, 0.6, (5, 256)).astype(np.float32)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("UAVFSO_ENGINE", raising=False)
    return tmp_path / "uavfso"


def test_the_compiled_layer_agrees_with_eager_for_any_mask_and_environment(cache):
    eager, compiled = load_model("default", "eager"), load_model("default", "compiled")
    assert load_model("csi").engine == "compiled"
    for distance, mask in ((1000, None), (5000, None), (5000, (0, 2)), (1000, ())):
        knowledge = Knowledge(UAV, UAV.environment({"distance_m": distance}), decoder_layers=mask)
        expected = eager.demap(CHIPS, knowledge)
        np.testing.assert_allclose(compiled.demap(CHIPS, knowledge), expected, atol=1e-3)


def test_without_a_compiler_the_model_runs_eagerly(cache, monkeypatch):
    monkeypatch.setenv("CXX", "/no/such/compiler")
    modem = load_model("default")
    assert modem.engine == "eager"
    assert modem.demap(CHIPS, Knowledge(UAV, UAV.nominal)).any()
    while not list(cache.glob("*.failed")):
        time.sleep(0.1)
    assert load_model("default").engine == "eager"


def test_a_new_environment_reaches_the_layers_and_threads_are_left_as_found():
    before, modem = torch.get_num_threads(), load_model("default", "eager")
    near, far = (Knowledge(UAV, UAV.environment({"distance_m": d})) for d in (1000, 5000))
    torch.set_num_threads(2)
    first, second, third = (modem.demap(CHIPS, told) for told in (near, far, near))
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert after == 2
    assert np.array_equal(first, third) and not np.array_equal(first, second)
