"""Made-up missions of one minute. Each moves only its own parameters, so they combine."""

import numpy as np

from .series import Series

_TIMES_S = np.linspace(0, 60, 601)
_PROGRESS = _TIMES_S / _TIMES_S[-1]


def _fog() -> dict[str, np.ndarray]:
    rolled_in = np.sin(np.pi / 2 * _PROGRESS) ** 2
    return {"visibility_m": 10_000 * 0.1**rolled_in}


def _out_and_back() -> dict[str, np.ndarray]:
    return {"distance_m": 1000 + 4000 * np.sin(np.pi * _PROGRESS) ** 2}


def _gusts() -> dict[str, np.ndarray]:
    gusts = [(10, 2.0, 0.5), (24, 3.0, 1.0), (37, 1.5, 0.7), (50, 2.5, 0.85)]
    strength = sum(peak * np.exp(-(((_TIMES_S - at) / width) ** 2)) for at, width, peak in gusts)
    shake = 1 + 2 * np.asarray(strength)
    return {"sigma_a_rad": 2e-3 * shake, "sigma_s_m": 0.05 * shake**1.5}


MISSIONS = {"fog": _fog, "out-and-back": _out_and_back, "gusts": _gusts}


def built_in_mission(name: str) -> Series:
    return Series(name, "table", _TIMES_S, MISSIONS[name]())
