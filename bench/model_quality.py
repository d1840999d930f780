"""Measure the figures of docs/models.md. It takes about 20 minutes on two cores.

    python bench/model_quality.py [--only coding,depth] [--also MODEL_FILE ...]

Unless a line says otherwise: i.i.d. fading, the paper scenario at its nominal environment, full
depth, and a decoder that is told the SNR.
"""

import argparse
import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import exact_equaliser
import numpy as np
import torch
from gnuradio.uavfso.modems import Knowledge, load_modem
from gnuradio.uavfso.modems.learned.controller import Controller
from gnuradio.uavfso.modems.learned.features import environment_features
from gnuradio.uavfso.modems.learned.policy import layer_count
from gnuradio.uavfso.modems.learned.storage import read_model
from gnuradio.uavfso.physics.channel import Channel
from gnuradio.uavfso.physics.scenario import load_scenario
from gnuradio.uavfso.training import load_recipe
from gnuradio.uavfso.training.grading import Grader, states_of
from loky import get_reusable_executor

SEED = 90_210  # no recipe uses it
CODED = ("default", "csi")
ADAPTIVE = (*CODED, "paper", "paper-noenv")
Layers = tuple[int, ...] | None
Job = tuple[str, Callable[[], str]]


@dataclass(frozen=True)
class Trial:
    modem: str
    scenario: str = "paper"
    fading: str = "iid"
    csi: bool = False
    encoder: Layers = None
    decoder: Layers = None
    blind: bool = False
    divided: bool = False
    """The samples are divided by the true gain, and each fade's own SNR is told."""
    environment_error: float = 1.0
    environment_seed: int | None = None
    fade_chips: int = 2000
    chip_rate: float = 1e6

    def batches(self, snr_db: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Bits and their LLRs. Every trial meets the same bits, fades and noise."""
        modem, scenario = load_modem(self.modem), load_scenario(self.scenario)
        true = scenario.nominal
        if self.environment_seed is not None:
            true = scenario.draw_environment(np.random.default_rng([SEED, self.environment_seed]))
        channel = Channel(
            scenario,
            true,
            snr_db,
            self.fading,
            self.chip_rate,
            seed=SEED,
            block_length=self.fade_chips,
        )
        told = true.updated({k: v * self.environment_error for k, v in true.as_dict().items()})
        sigma = None if self.blind else channel.noise_sigma
        knowledge = Knowledge(scenario, told, sigma, 1.0, self.fading, self.encoder, self.decoder)
        rng = np.random.default_rng(SEED)
        while True:
            bits = rng.integers(0, 2, (2**17 // modem.block_chips, modem.block_bits), np.uint8)
            chips = modem.encode(bits, knowledge)
            received, gains = np.empty_like(chips), np.empty_like(chips)
            channel(chips, out=received, gains=gains)
            if self.divided:
                yield bits, _decode_divided(modem, received, gains, knowledge)
            else:
                known = gains if self.csi or modem.needs_gains else None
                yield bits, modem.decode(received, knowledge, known)

    def count(self, snr_db: float, enough: float, max_bits: float, min_bits: float = 0) -> tuple:
        errors = sent = 0
        batches = self.batches(snr_db)
        while sent < max_bits and (errors < enough or sent < min_bits):
            bits, llrs = next(batches)
            errors, sent = errors + int(((llrs > 0) != bits).sum()), sent + bits.size
        return errors, sent

    def threshold(self, goal: float = 1e-3, min_bits: float = 0) -> str:
        """The SNR for `goal`, between two points 0.5 dB apart that each have 2,000 errors."""
        low, high = -16.0, 48.0
        while high - low > 0.5:
            middle = (low + high) / 2
            errors, sent = self.count(middle, 300, max(200 / goal, min_bits / 4), min_bits / 4)
            low, high = (middle, high) if errors > goal * sent else (low, middle)
        if high == 48:
            return "never"
        above, below = (self.count(snr, 2000, 2e7, min_bits) for snr in (low, high))
        first, second = (math.log(errors / sent) for errors, sent in (above, below))
        snr_db = low + (high - low) * (first - math.log(goal)) / (first - second)
        return f"{snr_db:.2f} dB ({above[0]} and {below[0]} errors)"


def _decode_divided(modem, received: np.ndarray, gains: np.ndarray, knowledge: Knowledge):
    """A modem takes one noise level a call, so this goes to the network with one for each block."""
    gains = np.maximum(gains, 1e-6)
    sigma = knowledge.noise_sigma * np.sqrt((gains**-2).mean(axis=1))
    with torch.no_grad():
        llrs = modem.network.receive(
            torch.from_numpy(received / gains)[None],
            torch.tensor([environment_features(knowledge.environment)]),
            noise_sigma=torch.tensor(sigma, dtype=torch.float32)[None, None],
        )
    return modem.code.decode(llrs[0].numpy())


def coding(also: list[str]) -> Iterator[Job]:
    for name in (*CODED, "fcn", "cnn", "fcn-csi", "cnn-csi", "paper", "paper-noenv", *also):
        yield f"{name}: BER 1e-3", Trial(name).threshold
    for name in CODED:
        yield f"{name}, told nothing: BER 1e-3", Trial(name, blind=True).threshold
        yield f"{name}, no fading: BER 1e-3", Trial(name, fading="none").threshold
    for name in ("conv9", "viterbi", "ldpc", "repetition"):
        for csi in (False, True):
            yield f"{name}, csi={csi}: BER 1e-3", Trial(name, csi=csi).threshold
    yield "conv9, no fading: BER 1e-3", Trial("conv9", fading="none").threshold


def depth(also: list[str]) -> Iterator[Job]:
    for name, scenario, fading, chip_rate, blind in (
        ("default", "paper", "iid", 1e6, False),
        ("default", "led", "none", 1e6, False),
        ("default", "led", "none", 2e6, False),
        ("default", "led", "none", 4e6, False),
        ("csi", "paper", "iid", 1e6, False),
        ("csi", "led", "none", 1e6, False),
        ("csi", "led", "iid", 1e6, False),
        ("csi", "led", "iid", 1e6, True),
        ("csi", "led", "iid", 2e6, False),
    ):
        csi = name == "csi"
        trial = Trial(name, scenario, fading, csi, encoder=(), blind=blind, chip_rate=chip_rate)
        link = f"{scenario}, {fading}, {chip_rate:g} chip/s{', told nothing' * blind}"
        for count in range(4):
            masked = dataclasses.replace(trial, decoder=tuple(range(count)))
            yield f"{name}, {link}, {count} layers: BER 1e-3", masked.threshold
        others = ["conv9", *(path for path in also if load_modem(path).needs_gains == csi)]
        if scenario == "led" and chip_rate == exact_equaliser.CHIP_RATE and csi and not blind:
            others.append("exact_equaliser:ExactEqualiser")
        for other in others:
            job = dataclasses.replace(trial, modem=other).threshold
            yield f"{other} in place of {name}, {link}: BER 1e-3", job


def robustness(also: list[str]) -> Iterator[Job]:
    for name in CODED:
        yield (
            f"{name} at 30 dB: errors, bits",
            lambda n=name: str(Trial(n).count(30, math.inf, 3e7)),
        )
        yield f"{name}: encoder layers", functools.partial(_changed_chips, name)
        yield f"{name}: calibration", functools.partial(_calibration, name)
        for error in (0.8, 1.0, 1.2):
            trial = Trial(name, "uav", encoder=(), environment_error=error)
            yield f"{name}, uav, environment x {error}: BER 1e-3", trial.threshold
    slow = Trial("default", fading="block", encoder=())
    for label, change in (("told nothing", {"blind": True}), ("divided", {"divided": True})):
        trial = dataclasses.replace(slow, **change)
        job = functools.partial(trial.threshold, 1e-2, 6e6)
        yield f"default, 2,000-chip fades, {label}: BER 1e-2", job


def _changed_chips(name: str) -> str:
    modem, rng, changed, total = load_modem(name), np.random.default_rng(SEED), 0, 0
    for scenario in map(load_scenario, ("paper", "uav") * 20):
        for mask in ((0,), (1,), (0, 1)):
            bits = rng.integers(0, 2, (512, modem.block_bits), np.uint8)
            told = Knowledge(scenario, scenario.draw_environment(rng), encoder_layers=mask)
            different = modem.encode(bits, told) != modem.code.encode(bits)
            changed, total = changed + different.sum(), total + different.size
    return f"change {changed} of {total} chips"


def _calibration(name: str) -> str:
    """Errors seen over errors that the LLRs predict: 1 is calibrated."""
    ratios = []
    for snr_db in (0, 4, 7) if name == "csi" else (0, 7, 11):
        batches = Trial(name, encoder=()).batches(snr_db)
        bits, llrs = np.concatenate([next(batches) for _ in range(40)], axis=1)
        predicted = (1 / (1 + np.exp(np.abs(llrs)))).sum()
        ratios.append(f"{((llrs > 0) != bits).sum() / predicted:.2f} at {snr_db} dB")
    return ", ".join(ratios)


def policy(also: list[str]) -> Iterator[Job]:
    for name in ADAPTIVE:
        yield f"{name}: DQN", functools.partial(_regret, name)
        snrs_db = range(-8, 15, 2) if name.startswith("paper") else range(4, 21, 2)
        yield f"{name}: active layers", functools.partial(_active_layers, name, snrs_db)
        scenarios = ("paper", "uav") if name in CODED else ("paper",)
        step_db = 1.03 if name in CODED else 1.63
        for index in range(24):
            scenario = scenarios[index % len(scenarios)]
            fading = ("iid", "block", "none")[index % 3]
            snr_db = snrs_db[0] + index * 7 % 24 * step_db
            trial = Trial(name, scenario, fading, environment_seed=index, fade_chips=512)
            label = f"{name}, rule: {scenario}, {fading}, {snr_db:.1f} dB"
            yield label, functools.partial(_rule, trial, snr_db)


def _regret(name: str) -> str:
    model, recipe = read_model(name), load_recipe(name).policy
    recipe = dataclasses.replace(recipe, links=128, link_bits=4096)
    grader = Grader(model.network, np.random.default_rng(SEED))
    links = grader.draw_links(recipe)
    rewards = np.stack(list(grader.rewards(links, model.policy.actions, recipe)))
    chosen = rewards[range(len(links)), model.policy(states_of(links)).argmax(-1).numpy()]
    return f"{chosen.mean() / rewards.max(axis=1).mean() - 1:.1%} below exhaustive search"


def _active_layers(name: str, snrs_db: range) -> str:
    controller, rng = Controller(name), np.random.default_rng(SEED)
    environments = [controller.scenario.draw_environment(rng) for _ in range(100)]
    nominal = [layer_count(controller.choose(None, snr)) for snr in (*snrs_db, 30)]
    random = [layer_count(controller.choose(e, snr)) for e in environments for snr in snrs_db]
    return (
        f"mean {np.mean(nominal[:-1]):.2f} from {snrs_db[0]} to {snrs_db[-1]} dB {nominal[:-1]}, "
        f"{nominal[-1]} at 30 dB; mean {np.mean(random):.2f} in random environments"
    )


def _rule(trial: Trial, snr_db: float) -> str:
    controller = Controller(trial.modem, trial.scenario)
    rng = np.random.default_rng([SEED, trial.environment_seed])
    encoder, decoder = controller.choose(controller.scenario.draw_environment(rng), snr_db)
    full, sent = trial.count(snr_db, 3000, 1e6 if trial.modem in CODED else 4e5)
    if 0 < full < 300:  # too few to tell a ratio of 1.25 from 1
        full, sent = trial.count(snr_db, 300, 1e7)
    chosen = dataclasses.replace(trial, encoder=encoder, decoder=decoder)
    errors, _ = chosen.count(snr_db, math.inf, sent)
    verdict = "holds" if errors <= max(1e-5 * sent, 1.25 * full) else "BROKEN"
    return f"{verdict}: {errors} errors with {encoder} {decoder}, {full} at full depth, {sent} bits"


def main() -> None:
    sections = {section.__name__: section for section in (robustness, policy, coding, depth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(sections))
    parser.add_argument("--also", nargs="+", default=[], help="more model files to compare")
    args = parser.parse_args()
    pool = get_reusable_executor(env={"OMP_NUM_THREADS": "1"})
    jobs = [job for name in args.only.split(",") for job in sections[name](args.also)]
    for label, future in [(label, pool.submit(measure)) for label, measure in jobs]:
        print(f"{label}: {future.exception() or future.result()}", flush=True)


if __name__ == "__main__":
    main()
