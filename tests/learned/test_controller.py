import math

import pytest
from gnuradio.uavfso.modems.learned.controller import Controller
from gnuradio.uavfso.modems.learned.policy import layer_count

FULL = ((0, 1), (0, 1, 2))


@pytest.mark.parametrize("model", ["default", "csi"])
@pytest.mark.parametrize("snr_db", [30, math.inf])
def test_a_strong_signal_needs_few_layers(model, snr_db):
    assert layer_count(Controller(model).choose(None, snr_db)) <= 1


def test_the_papers_model_runs_few_layers_across_its_waterfall():
    controller = Controller("paper")
    counts = [layer_count(controller.choose(None, snr_db)) for snr_db in range(-8, 15)]
    assert sum(counts) / len(counts) <= 2.5


@pytest.mark.parametrize(
    ("scenario", "environment", "snr_db"),
    [("paper", {"distance_m": 9000}, 30), ("paper", {}, -5), ("led", {}, 30)],
)
def test_what_was_never_graded_gets_full_depth(scenario, environment, snr_db):
    assert Controller("default", scenario).choose(environment, snr_db) == FULL


@pytest.mark.parametrize(("model", "low", "high"), [("default", 2, 3), ("paper", 3, 5)])
def test_the_budget_always_holds(model, low, high):
    controller = Controller(model, min_layers=low, max_layers=high)
    assert all(low <= layer_count(controller.choose(None, snr)) <= high for snr in range(-20, 50))


def test_a_target_too_low_to_vouch_for_keeps_the_whole_decoder():
    assert Controller(target_ber=1e-12).choose(None, 30)[1] == FULL[1]


def test_small_changes_are_ignored_until_they_add_up():
    controller = Controller(hysteresis=0.1)
    steps = [(3000, 20), (3150, 20.5), (3290, 19.1), (3400, 20), (3400, 21.5), (3400, 21.5)]
    answers = [controller.update({"distance_m": distance}, snr) for distance, snr in steps]
    assert [answer is not None for answer in answers] == [True, False, False, True, True, False]


def test_leaving_the_trained_range_is_always_significant():
    controller = Controller()
    assert controller.update({"distance_m": 4990}, 30) != FULL
    assert controller.update({"distance_m": 5010}, 30) == FULL


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "fcn"}, "no layer policy"),
        ({"min_layers": 6}, "min_layers"),
        ({"min_layers": 3, "max_layers": 2}, "max_layers"),
        ({"model": "paper", "max_layers": 1}, "max_layers"),
        ({"target_ber": math.nan}, "target_ber"),
    ],
)
def test_bad_settings_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        Controller(**options)
