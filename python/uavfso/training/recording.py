"""Fine-tunes a model's receiver on a recording of a PRBS sent through the user's own hardware."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from .. import checks
from ..link.capture import Capture, LinearEqualiser
from ..link.feedback import RECORD_KEY, fit_response
from ..modems import Knowledge
from ..modems.learned.autoencoder import Autoencoder
from ..modems.learned.features import environment_features
from ..modems.learned.modem import LearnedCodedModem
from ..modems.learned.storage import Model

HELD_OUT = 0.25
_BATCH_BLOCKS = 32
_LEARNING_RATE = 5e-3


@dataclass(frozen=True)
class Report:
    """Bit errors in the last quarter of the recording, which training never saw."""

    bits: int
    errors_before: int
    errors_after: int
    errors_network: int
    """After, but with no feedback from the decoder."""
    errors_linear: int
    """With a trained linear equaliser in place of the network, before the same decoder."""


def fine_tune(
    modem: LearnedCodedModem,
    capture: Capture,
    knowledge: Knowledge,
    steps: int = 1500,
    seed: int = 0,
    keep_going: Callable[[], bool] = lambda: True,
) -> tuple[Model, Report]:
    """Train a copy of the decoder, and measure the pulse response for decoder feedback.

    The encoder stays as it is, so the transmitter needs no update.
    `keep_going` is called after every step, and may end the training early.
    """
    steps = checks.integer("steps", steps, 1, 10**7)
    training, held_out = capture.split(HELD_OUT)
    network = Autoencoder(modem.network.architecture)
    network.load_state_dict(modem.network.state_dict())
    steps = _train(network, training, knowledge, steps, seed, keep_going)
    record = {
        key: value
        for key, value in modem.model.record.items()
        if key not in (RECORD_KEY, "weights_from")
    }
    record["fine_tuned"] = {"from": modem.name, "seed": seed, "steps": steps}
    response = fit_response(*map(training.joined, ("chips", "gains", "sent")))
    # The controller's policy was learned for the old weights, so it is left behind.
    alone, with_feedback = (
        LearnedCodedModem(Model(modem.name, network, None, record | extra), "eager")
        for extra in ({}, {RECORD_KEY: response})
    )
    # Feedback assumes a nearly linear emitter, so it is kept only if it does no harm on this one.
    sample = Capture(training.codec, training.groups[: len(held_out.groups)])
    tuned = min((with_feedback, alone), key=lambda each: sample.errors_with(each, knowledge))
    before, network_only, after = (
        held_out.errors_with(m, knowledge) for m in (modem, alone, tuned)
    )
    linear = held_out.errors_with_equaliser(LinearEqualiser(training.groups))
    return tuned.model, Report(held_out.bits, before, after, network_only, linear)


def _train(
    network: Autoencoder,
    capture: Capture,
    knowledge: Knowledge,
    steps: int,
    seed: int,
    keep_going: Callable[[], bool],
) -> int:
    """Minimise the cross-entropy of each chip's LLR, and return the steps taken."""
    architecture = network.architecture
    chips, gains, sent = (
        torch.from_numpy(capture.joined(name).ravel()) for name in ("chips", "gains", "sent")
    )
    environment = torch.tensor(environment_features(knowledge.environment))
    parameters = [*network.decoder.parameters(), *network.row_reader.parameters()]
    optimiser = torch.optim.AdamW(parameters, _LEARNING_RATE, (0.9, 0.98), weight_decay=0.01)
    rng = np.random.default_rng(checks.seed_or_fresh(seed))
    span = torch.arange(architecture.block_chips)
    for step in range(steps):
        warm_up = min(1.0, 20 * (step + 1) / steps)
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * warm_up * (1 - step / steps)
        # Blocks that start at any chip multiply the examples in a short recording.
        index = torch.from_numpy(rng.integers(0, len(chips) - len(span), (_BATCH_BLOCKS, 1))) + span
        block_gains = gains[index] if architecture.gains else None
        llrs = network.receive(chips[index], environment, None, torch.ones(1, 1), block_gains)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(llrs, sent[index].float())
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        if not keep_going():
            break
    return step + 1
