import numpy as np
import pytest
from gnuradio.uavfso.training.tally import Tally

BOTH = np.arange(2)
BLOCKS, BLOCK_BITS = 2000, 128


def paired_tally(rng, ratio, burst, failure_rate=0.01, rounds=30):
    """A mask that shares most of full depth's failures, and has `ratio` times as many."""
    tally = Tally(2, burst)
    for _ in range(rounds):
        luck, sizes = rng.random(BLOCKS) / failure_rate, rng.geometric(1 / burst, BLOCKS)
        fails = np.stack([(luck > 0.05) & (luck < 0.05 + ratio), luck < 1])
        tally.add(BOTH, fails * sizes, np.ones(BLOCKS), BLOCK_BITS)
        if tally.settled(0)[0]:
            break
    return tally


@pytest.mark.parametrize("burst", [1, 8])
def test_a_mask_that_breaks_the_rule_is_never_cleared_however_often_we_look(burst):
    rng = np.random.default_rng(0)
    assert all(paired_tally(rng, 1.26, burst).risks()[0] > 0 for _ in range(200))


def test_a_close_mask_is_cleared_on_few_errors():
    rng = np.random.default_rng(1)
    tallies = [paired_tally(rng, 1.03, 1) for _ in range(50)]
    assert not any(tally.risks()[0] for tally in tallies)
    # Two independent error rates would need about 760 errors each.
    assert np.median([tally.counts[0] for tally in tallies]) < 200


@pytest.mark.parametrize("burst", [1, 8])
@pytest.mark.parametrize("failures", [0.5, 5, 50])
def test_the_risk_bounds_the_true_ber_when_errors_come_in_bursts(burst, failures):
    rng, rate = np.random.default_rng(2), failures / BLOCKS
    risks = [paired_tally(rng, 2, burst, rate / 2, rounds=1).risks()[0] for _ in range(300)]
    assert np.mean(np.array(risks) >= rate * burst / BLOCK_BITS) > 0.93


def test_errors_in_fades_drawn_deep_on_purpose_count_by_their_weight():
    tally, errors = Tally(2, 1), np.zeros((2, BLOCKS))
    errors[0] = 10
    tally.add(BOTH, errors, np.full(BLOCKS, 0.01), BLOCK_BITS)
    assert tally.risks()[0] == pytest.approx(0.1 / BLOCK_BITS, rel=0.1)


def test_a_clean_mask_is_settled_once_it_is_shown_to_be_low_enough():
    tally = Tally(2, 1)
    tally.add(BOTH, np.zeros((2, BLOCKS)), np.ones(BLOCKS), BLOCK_BITS)
    assert tally.risks()[0] == 3 / (BLOCKS * BLOCK_BITS)
    assert tally.settled(2e-5)[0] and not tally.settled(1e-5)[0]
