import itertools

import numpy as np
import pytest
from gnuradio.uavfso.modems.trellis import TrellisCode
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

CODES = [(0o7, 0o5), (0o23, 0o35), (0o171, 0o133), (0o561, 0o753), (0o557, 0o663, 0o711)]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from(CODES), st.integers(24, 200), st.integers(0, 5), st.integers(0, 2**32))
def test_clean_chips_decode_exactly(polynomials, block_bits, blocks, seed):
    code = TrellisCode(polynomials, block_bits)
    bits = np.random.default_rng(seed).integers(0, 2, (blocks, block_bits), np.uint8)
    llrs = np.where(code.encode(bits), np.inf, -np.inf)
    assert np.array_equal(code.decode(llrs) > 0, bits)


def test_one_bit_changes_as_many_chips_as_the_published_free_distance():
    code = TrellisCode()
    chips = code.encode(np.eye(129, 128, dtype=np.uint8))
    assert set((chips[:-1] != chips[-1]).sum(axis=1)) == {12}


@pytest.mark.parametrize("bit", [0, 1])
def test_constant_data_is_sent_at_half_power(bit):
    assert TrellisCode().encode(np.full((1, 128), bit, np.uint8)).mean() == 0.5


def test_llrs_agree_with_a_sum_over_every_codeword():
    code, rng = TrellisCode((0o7, 0o5), 16), np.random.default_rng(1)
    words = np.array(list(itertools.product((0, 1), repeat=16)), np.uint8)
    book = code.encode(words)
    llrs = 2.0 * (2.0 * book[rng.integers(len(book), size=20)] - 1) + 2 * rng.normal(size=(20, 32))
    scores = llrs @ book.T
    exact = np.transpose(
        [logsumexp(scores[:, bit == 1], 1) - logsumexp(scores[:, bit == 0], 1) for bit in words.T]
    )
    # Going round the circle is an approximation, which such a short block shows.
    assert np.median(np.abs(code.decode(llrs) - exact)) < 0.1


def test_llrs_predict_the_error_rate():
    code, rng = TrellisCode(), np.random.default_rng(2)
    bits = rng.integers(0, 2, (3000, 128), np.uint8)
    llrs = code.decode(
        2.4 * (2.0 * code.encode(bits) - 1) + 4.8**0.5 * rng.normal(size=(3000, 256))
    )
    errors = ((llrs > 0) != bits).sum()
    assert errors > 3000
    assert errors == pytest.approx((1 / (1 + np.exp(np.abs(llrs)))).sum(), rel=0.15)


def test_nan_is_an_erasure_and_contradictions_stay_finite():
    code, rng = TrellisCode(), np.random.default_rng(3)
    bits = rng.integers(0, 2, (4, 128), np.uint8)
    llrs = 9.0 * code.encode(bits) - 4.5
    llrs[:, 100:160] = np.nan
    assert np.array_equal(code.decode(llrs) > 0, bits)
    assert np.isfinite(code.decode(rng.choice([-np.inf, np.inf], (50, 256)))).all()


@pytest.mark.parametrize(
    ("polynomials", "cause"),
    [((0o7,), "number"), ((0o7, 0o13), "one length"), ((0o11, 0o17), "catastrophic")],
)
def test_bad_polynomials_are_refused(polynomials, cause):
    with pytest.raises(ValueError, match=cause):
        TrellisCode(polynomials)


def test_a_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="shape"):
        TrellisCode().decode(np.zeros((2, 255), np.float32))
