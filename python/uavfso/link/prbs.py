"""Pseudo-random bit sequences, and a BER tester that locks to them."""

import numpy as np

# x^order + x^tap + 1, as in ITU-T O.150 (and the usual PRBS7), not inverted.
TAPS = {7: 6, 9: 5, 11: 9, 15: 14, 23: 18, 31: 28}
WINDOW = 1024
_HELD_BITS = 1 << 22  # how far back the tester can recount
_CANDIDATES = 8


def _tap(order: int) -> int:
    if order not in TAPS:
        raise ValueError(f"order must be one of {', '.join(map(str, TAPS))}, not {order!r}")
    return TAPS[order]


def _continued(known: np.ndarray, count: int, order: int, tap: int) -> np.ndarray:
    """The `count` bits after `known`.

    Squaring the polynomial doubles both lags, so each step can make twice as many bits.
    """
    bits = np.empty(known.size + count, np.uint8)
    bits[: known.size] = known
    have = known.size
    while have < bits.size:
        scale = 1 << ((have // order).bit_length() - 1)
        new = bits[have : have + tap * scale]
        far, near = have - order * scale, have - tap * scale
        np.bitwise_xor(bits[far : far + new.size], bits[near : near + new.size], out=new)
        have += new.size
    return bits[known.size :]


def _around(state: np.ndarray, before: int, after: int) -> np.ndarray:
    """The sequence through `state`: `before` bits ahead of it, and `after` from its first bit."""
    order, tap = state.size, TAPS[state.size]
    earlier = _continued(state[::-1], before, order, order - tap)[::-1]
    later = _continued(state, max(0, after - order), order, tap)
    return np.concatenate([earlier, state, later])[: before + after]


def prbs_bits(order: int, start: int, count: int) -> np.ndarray:
    """Bits [start, start + count) of the sequence, which opens with `order` ones."""
    # x^start modulo the characteristic polynomial says which of the first bits sum to bit `start`.
    modulus, jump = 1 << order | 1 << (order - _tap(order)) | 1, 1
    for digit in f"{start % (2**order - 1):b}":
        jump = int("0".join(f"{jump:b}"), 2) << int(digit)
        while jump >> order:
            jump ^= modulus << (jump.bit_length() - 1 - order)
    opening = _around(np.ones(order, np.uint8), 0, 2 * order)
    terms = [opening[i : i + order] for i in range(order) if jump >> i & 1]
    return _around(np.bitwise_xor.reduce(terms), 0, count)


class Prbs:
    def __init__(self, order: int = 15) -> None:
        self._order, self._tap = order, _tap(order)
        self.follow(prbs_bits(order, -order, order))

    def follow(self, bits: np.ndarray) -> None:
        """Go on from the end of `bits`, a true stretch of the sequence."""
        self._history = bits[-self._order * 2048 :]

    def take(self, count: int) -> np.ndarray:
        bits = _continued(self._history, count, self._order, self._tap)
        self.follow(bits.base)  # type: ignore[arg-type]
        return bits


def _best_split(errors_before: np.ndarray, errors_after: np.ndarray) -> int:
    """Where to change from one reading of the stream to the other, for the fewest errors."""
    return int(np.argmin(np.append(0, np.cumsum(errors_before - errors_after))))


class BerTester:
    """Counts errors against its own copy of the sequence, as a lab instrument does.

    Once locked it keeps its alignment through any fade and counts those bits. It moves only when
    a whole window fits the sequence at another place, which is a slip. Counts do not depend on how
    the stream is cut into calls.
    """

    def __init__(self, order: int = 15) -> None:
        self._order = order
        self._reference = Prbs(order)
        self.locked = False
        self.bits = self.errors = self.slips = 0
        self._partial = np.empty(0, np.uint8)
        self._partial_expected = np.empty(0, np.uint8)
        # Windows since the last good one, as (received, expected), for recounting after a lock.
        self._held: list[tuple[np.ndarray, np.ndarray]] = []

    @property
    def ber(self) -> float:
        return self.errors / self.bits if self.bits else float("nan")

    def reset(self) -> None:
        self.bits = self.errors = self.slips = 0
        self._held = []

    def feed(self, bits: np.ndarray) -> None:
        bits = np.asarray(bits, np.uint8).ravel() & 1
        while bits.size:
            # Near a lock or a slip, go a window at a time.
            windows = 256 if self.locked and len(self._held) == 1 else 1
            room = windows * WINDOW - self._partial.size
            bits = bits[self._feed_some(bits[:room]) :]

    def _feed_some(self, bits: np.ndarray) -> int:
        """Takes bits up to the end of the first bad window, and says how many it took."""
        carried = self._partial.size
        received = np.concatenate([self._partial, bits])
        expected = np.concatenate([self._partial_expected, self._reference.take(bits.size)])
        wrong = received ^ expected
        whole = received.size // WINDOW
        counts = wrong[: whole * WINDOW].reshape(whole, WINDOW).sum(1, dtype=np.uint16)
        bad = np.flatnonzero(counts > (WINDOW // 4 if self.locked else -1))
        good = int(bad[0]) if bad.size else whole
        end = (good + 1) * WINDOW if bad.size else received.size
        if self.locked:
            self.bits += end - carried
            self.errors += int(np.count_nonzero(wrong[carried:end]))

        def window(index: int) -> tuple[np.ndarray, np.ndarray]:
            part = slice(index * WINDOW, (index + 1) * WINDOW)
            return received[part].copy(), expected[part].copy()

        if good:
            self._held = [window(good - 1)]
        rest = slice(end // WINDOW * WINDOW, end)
        self._partial, self._partial_expected = received[rest], expected[rest]
        if bad.size:
            self._held.append(window(good))
            del self._held[: -_HELD_BITS // WINDOW]
            self._reference.follow(expected[:end])
            self._try_to_lock(self._held[-1][0])
        return end - carried

    def finish(self) -> None:
        """At the end of a stream: a last, short window may still give a first lock."""
        if not self.locked and self._partial.size >= 4 * self._order:
            self._held.append((self._partial, self._partial_expected))
            self._try_to_lock(self._partial)
            self._partial = self._partial_expected = np.empty(0, np.uint8)

    def _fit(self, window: np.ndarray) -> np.ndarray | None:
        """The stretch of the sequence that `window` is a noisy copy of, if there is one."""
        order, tap = self._order, TAPS[self._order]
        # A stuck line must not pass for a sparse stretch of a long sequence.
        allowed = min(int(window.sum()), window.size - int(window.sum())) // 2
        if allowed < window.size // 32:
            return None
        checks_failed = window[order:] ^ window[order - tap : -tap] ^ window[:-order]
        # Failed checks near a place say how likely its bits are to hold an error.
        doubt = np.convolve(checks_failed, np.ones(2 * order), "same")
        doubt[np.convolve(window, np.ones(order), "valid")[: doubt.size] == 0] = np.inf
        for _ in range(_CANDIDATES):
            start = int(np.argmin(doubt))
            doubt[max(0, start - order // 2) : start + order // 2] = np.inf
            fitted = _around(window[start : start + order], start, window.size - start)
            if np.count_nonzero(fitted != window) < allowed:
                return fitted
        return None

    def _try_to_lock(self, window: np.ndarray) -> None:
        fitted = self._fit(window)
        if fitted is None:
            return
        received, expected = (np.concatenate(column) for column in zip(*self._held, strict=True))
        fitted = _around(fitted[: self._order], received.size - window.size, window.size)
        wrong = (received ^ fitted).astype(np.int32)
        if self.locked:
            counted = (received ^ expected).astype(np.int32)
            split = _best_split(counted, wrong)
            self.errors += int(wrong[split:].sum() - counted[split:].sum())
            self.slips += 1
        else:
            split = self._first_bit(fitted, wrong)
            self.bits, self.errors = wrong.size - split, int(wrong[split:].sum())
        self.locked = True
        self._reference.follow(fitted)
        self._held = [(window, fitted[-window.size :])]

    def _first_bit(self, fitted: np.ndarray, wrong: np.ndarray) -> int:
        """Where the sequence began: what came before is a delay, and is not counted."""
        agrees_from = _best_split(np.full(wrong.size, 0.3), wrong)
        ones = np.append(0, np.cumsum(fitted[: agrees_from + 3 * self._order], dtype=np.int32))
        openings = np.flatnonzero(ones[self._order :] - ones[: -self._order] == self._order)
        # From the sequence's own opening if that is in view, so that an early fade is counted.
        if openings.size:
            is_delay = openings[0] > 0 or not np.ptp((fitted ^ wrong)[: openings[-1] or 1])
            return int(openings[-1]) if is_delay else 0
        return agrees_from if agrees_from >= 2 * self._order else 0
