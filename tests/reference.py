"""Channel figures from independent quadrature, and the sampling error to allow round them."""

import json
from pathlib import Path

from scipy import stats

REFERENCE = json.loads((Path(__file__).parent / "physics" / "reference.json").read_text())


def assert_binomial(count, trials, probability):
    low, high = stats.binom.interval(1 - 1e-5, trials, probability)
    assert low <= count <= high, f"{count} of {trials}, expected {trials * probability:.1f}"
