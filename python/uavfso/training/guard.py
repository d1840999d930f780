"""Filling in a policy's guard: which masks to measure, on which links, and at which SNRs."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
import torch
from tqdm import tqdm

from ..modems.learned.autoencoder import Autoencoder
from ..modems.learned.policy import Action, Policy, layer_count
from .grading import Grader, Link, states_of
from .links import input_level
from .recipe import PolicyRecipe
from .tally import Doubles

_LEVEL_QUANTILES = (0, 0.1, 0.2, 0.4, 1)
"""Closest together where the light weakens and short masks begin to fail."""
_DIM_LEVEL_SHARE = 0.25
"""Of `guard_bits`, for the levels under the top two: most links lie between those."""
_LINKS_PER_SCENARIO = 2
_SCREENING_LINKS = 32


def links_by_level(
    network: Autoencoder, recipe: PolicyRecipe, links: list[Link]
) -> dict[float, list[Link]]:
    """The environments in which the guard is measured, by the level the decoder sees."""
    a = network.architecture
    if not a.raw_input:
        return {1.0: links[: _LINKS_PER_SCENARIO * len(recipe.scenarios)]}
    by_level = {input_level(a, link.scenario, link.environment): link for link in links}
    levels = np.quantile(list(by_level), _LEVEL_QUANTILES, method="nearest").tolist()
    return {level: [by_level[level]] for level in levels}


def measure_guard(
    policy: Policy,
    grader: Grader,
    recipe: PolicyRecipe,
    links: list[Link],
    levels: dict[float, list[Link]],
    progress: bool,
) -> None:
    """Sets `policy.risk` to each mask's worst over the trials."""
    guarded = _worth_guarding(policy, grader, recipe, links)
    actions, snrs_db = [policy.actions[index] for index in guarded], policy.coverage.snrs_db
    trials = [
        (row, link)
        for row, samples in enumerate(levels.values())
        for link in _trials(samples, recipe.guard_fading, not grader.network.architecture.raw_input)
    ]
    worst = np.zeros((*policy.risk.shape[:2], len(actions)))
    dim = dataclasses.replace(recipe, guard_bits=math.ceil(recipe.guard_bits * _DIM_LEVEL_SHARE))
    for row, link in tqdm(trials, "guard", unit="link", disable=not progress):
        effort = dim if row < len(worst) - 2 else recipe
        worst[row] = _risk_curves(grader, link, snrs_db, actions, effort, worst[row])
    policy.risk[..., guarded] = torch.tensor(worst).float()


def _risk_curves(
    grader: Grader,
    link: Link,
    snrs_db: Sequence[float],
    actions: Sequence[Action],
    recipe: PolicyRecipe,
    earlier: Doubles,
) -> Doubles:
    """[SNR, action], and no less than `earlier`.

    A mask that made no error in a full trial is taken to make none at a higher SNR either.
    """
    curves, latest = [], np.zeros(len(actions))
    erring = np.arange(len(actions))
    for index, (snr_db, known) in enumerate(zip(snrs_db, earlier, strict=True)):
        if len(erring) > 1:
            trial, masks = dataclasses.replace(link, snr_db=snr_db), [actions[i] for i in erring]
            latest[erring], counts = grader.risks(trial, masks, recipe, known[erring])
            # A trial that stopped at a high `known` must not raise a lower one further on.
            cut_short = (latest <= known) & (latest > earlier[index:].min(0).clip(recipe.guard_ber))
            again = (counts > 0) | cut_short[erring]
            erring = np.append(erring[:-1][again[:-1]], erring[-1])
        curves.append(np.maximum(latest, known))
    return np.stack(curves)


def _trials(samples: list[Link], fadings: Sequence[str], can_be_blind: bool) -> list[Link]:
    """The controller knows neither the fading mode nor what the decoder was told."""
    modes = [(link, fading) for link in samples for fading in fadings if fading != "none"]
    modes += [(link, "none") for link in samples[:2] if "none" in fadings]
    trials = [
        dataclasses.replace(link, fading=fading, blind=can_be_blind and i % 3 == 1)
        for i, (link, fading) in enumerate(modes)
    ]
    # Slow fades expose a mask soonest, which spares it the longer trials.
    return sorted(trials, key=lambda trial: trial.fading != "block")


def _worth_guarding(
    policy: Policy, grader: Grader, recipe: PolicyRecipe, links: list[Link]
) -> list[int]:
    """The best mask of each size and those that often rank high. The rest are never chosen."""
    with torch.no_grad():
        values = policy(states_of(links)).numpy()
    scores = [values.mean(0)]
    if "block" in recipe.guard_fading:
        # The DQN has met only fast fades, and its favourites may all fail in a slow one.
        slow = [
            dataclasses.replace(link, fading="block", snr_db=recipe.snr_db[1])
            for link in links[:_SCREENING_LINKS]
        ]
        scores.append(np.mean(list(grader.rewards(slow, policy.actions, recipe)), 0))
    sizes = np.array([layer_count(action) for action in policy.actions])
    best = [np.where(sizes == n, score, -np.inf).argmax() for score in scores for n in set(sizes)]
    merit = (1 / (1 + (-values).argsort(1).argsort(1))).mean(0)
    merit[best] = np.inf
    return sorted((-merit).argsort()[: max(recipe.guarded_masks, len(set(best)))].tolist())
