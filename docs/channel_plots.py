"""Draws images/channel.png: samples from the channel against its theory."""

from pathlib import Path

import numpy as np
from gnuradio import uavfso
from matplotlib.figure import Figure

figure = Figure(figsize=(10, 6.5), layout="constrained")
(tails, ook), (trace, memory) = figure.subplots(2, 2)
rng = np.random.default_rng(0)

for scenario, colour in (("paper", "C0"), ("uav", "C1")):
    theory = uavfso.gain_distribution(scenario)
    levels = np.geomspace(1e-4, 6, 200)
    tails.loglog(levels, theory.cdf(levels), colour, label=f"{scenario}, theory")
    for offset, fading, rate, marker in ((0, "iid", 1e6, "o"), (7, "correlated", 1e3, "x")):
        channel = uavfso.Channel(scenario, fading=fading, sample_rate=rate, seed=1)
        gains = np.sort(channel.draw(20_000_000)[0])
        points = levels[offset::14]
        shares = np.searchsorted(gains, points.astype(np.float32)) / gains.size
        tails.loglog(points, shares, colour + marker, mfc="none", label=f"{scenario}, {fading}")

    snrs_db = np.arange(0, 46, 5)
    ook.semilogy(np.arange(46), theory.ook_ber(np.arange(46)), colour, label=f"{scenario}, theory")
    bits = rng.integers(0, 2, 10_000_000).astype(np.float32)
    gains, measured = np.empty_like(bits), []
    for snr_db in snrs_db:
        received = uavfso.Channel(scenario, None, snr_db, "iid", seed=2)(bits, gains=gains)
        measured.append(np.mean((received > gains / 2) != bits))
    ook.semilogy(snrs_db, measured, colour + "o", mfc="none", label=f"{scenario}, samples")

    gains = uavfso.Channel(scenario, seed=3).draw(300_000)[0]
    trace.plot(np.arange(gains.size) / 1e3, gains, colour, linewidth=1, label=scenario)

lags = np.arange(0, 320, 8)
for factor, colour in (("turbulence", "C2"), ("pointing", "C3")):
    alone = {name: name == factor for name in ("turbulence", "pointing", "arrival")}
    channel = uavfso.Channel({"base": "uav", "factors": alone}, sample_rate=8e3, seed=4)
    centred = channel.draw(4_000_000)[0].astype(float) - 1
    covariance = np.array([centred[: centred.size - lag] @ centred[lag:] for lag in lags])
    memory.plot(lags / 8, covariance / covariance[0], colour, label=f"{factor}, samples")
    asked_s = uavfso.link_budget("uav").turbulence_coherence_s
    asked_s = asked_s if factor == "turbulence" else channel.scenario.jitter.coherence_s
    memory.plot(1e3 * asked_s, 1 / np.e, colour + "o", label=f"{factor}, 1/e time asked for")

tails.set(xlabel="h / E[h]", ylabel="Probability of less")
ook.set(xlabel="SNR per chip (dB)", ylabel="OOK BER, gains known")
trace.set(xlabel="Time (ms)", ylabel="h / E[h], correlated")
memory.set(xlabel="Lag (ms)", ylabel="Autocovariance, uav")
for axes in figure.axes:
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
figure.savefig(Path(__file__).with_name("images") / "channel.png", dpi=85)
