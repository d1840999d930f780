"""The second stage: a DQN that ranks layer masks, and the guard that says which are safe."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import torch
from tqdm import tqdm

from ..modems.learned.autoencoder import Autoencoder
from ..modems.learned.features import environment_features
from ..modems.learned.policy import Action, Coverage, Policy, layer_count
from ..physics.environment import PARAMETERS
from ..physics.scenario import load_scenario
from .dqn import train_dqn
from .grading import Grader, Link
from .links import input_level
from .recipe import PolicyRecipe
from .tally import Doubles

_GUARD_LEVELS = 5
_GUARD_LINKS_PER_SCENARIO = 2


def train_policy(network: Autoencoder, recipe: PolicyRecipe, seed: int, progress: bool) -> Policy:
    rng = np.random.default_rng([seed, 2**32])
    grader = Grader(network, rng)
    links = grader.draw_links(recipe)
    levels = _guard_links(network, recipe, links)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        policy = Policy(network.architecture, _coverage(recipe, tuple(levels)))

    measured = grader.rewards(links, policy.actions, recipe)
    rewards = np.stack(
        list(tqdm(measured, "rewards", len(links), unit="link", disable=not progress))
    )
    regrets = torch.tensor(rewards.max(1, keepdims=True) - rewards).float() / recipe.layer_cost
    # An action does not affect the next state, so a baseline for each state changes no choice.
    # The logarithm keeps hopeless masks from swamping the loss.
    train_dqn(policy, states_of(links), -regrets.log1p(), recipe.episodes, seed, progress)

    guarded = _worth_guarding(policy.actions, rewards, recipe.guarded_masks)
    actions = [policy.actions[index] for index in guarded]
    trials = [
        (row, link)
        for row, samples in enumerate(levels.values())
        for link in _trials(samples, recipe.guard_fading, not network.architecture.raw_input)
    ]
    policy.risk[..., guarded] = 0
    for row, link in tqdm(trials, "guard", unit="link", disable=not progress):
        risks = _risk_curves(grader, link, policy.coverage.snrs_db, actions, recipe)
        policy.risk[row][:, guarded] = policy.risk[row][:, guarded].maximum(
            torch.tensor(risks).float()
        )
    return policy


def _risk_curves(
    grader: Grader,
    link: Link,
    snrs_db: Sequence[float],
    actions: Sequence[Action],
    recipe: PolicyRecipe,
) -> Doubles:
    """[SNR, action]. A mask that made no error is taken to make none at a higher SNR either."""
    curves, latest = [], np.zeros(len(actions))
    erring = np.arange(len(actions))
    for snr_db in snrs_db:
        if len(erring) > 1:
            trial = dataclasses.replace(link, snr_db=snr_db)
            latest[erring], counts = grader.risks(trial, [actions[i] for i in erring], recipe)
            erring = np.append(erring[:-1][counts[:-1] > 0], erring[-1])
        curves.append(latest.copy())
    return np.stack(curves)


def states_of(links: Sequence[Link]) -> torch.Tensor:
    return torch.tensor([[*environment_features(link.environment), link.snr_db] for link in links])


def _coverage(recipe: PolicyRecipe, levels: tuple[float, ...]) -> Coverage:
    scenarios = [load_scenario(name) for name in recipe.scenarios]
    ranges = np.array([[scenario.ranges[name] for name in PARAMETERS] for scenario in scenarios])
    low_db, high_db = recipe.snr_db
    snrs_db = np.arange(low_db, high_db + recipe.snr_step_db / 2, recipe.snr_step_db, float)
    return Coverage(
        tuple(ranges.min((0, 2)).tolist()),
        tuple(ranges.max((0, 2)).tolist()),
        tuple(snrs_db.tolist()),
        levels,
        (repr(scenarios[0].front_end),),
        recipe.min_layers,
    )


def _guard_links(
    network: Autoencoder, recipe: PolicyRecipe, links: list[Link]
) -> dict[float, list[Link]]:
    """The environments in which the guard is measured, by the level the decoder sees."""
    a = network.architecture
    if not a.raw_input:
        return {1.0: links[: _GUARD_LINKS_PER_SCENARIO * len(recipe.scenarios)]}
    by_level = {input_level(a, link.scenario, link.environment): link for link in links}
    spread = np.geomspace(min(by_level), max(by_level), _GUARD_LEVELS)
    nearest = (min(by_level, key=lambda level: abs(level - goal)) for goal in spread)
    return {level: [by_level[level]] for level in nearest}


def _trials(samples: list[Link], fadings: Sequence[str], can_be_blind: bool) -> list[Link]:
    """The controller knows neither the fading mode nor what the decoder was told."""
    modes = [(link, fading) for link in samples for fading in fadings if fading != "none"]
    modes += [(link, "none") for link in samples[:2] if "none" in fadings]
    return [
        dataclasses.replace(link, fading=fading, blind=can_be_blind and i % 3 == 1)
        for i, (link, fading) in enumerate(modes)
    ]


def _worth_guarding(actions: Sequence[Action], rewards: Doubles, count: int) -> list[int]:
    """The best mask of each size and those that often rank high. The rest are never chosen."""
    counts = np.array([layer_count(action) for action in actions])
    merit = (1 / (1 + (-rewards).argsort(1).argsort(1))).mean(0)
    for size in set(counts):
        merit[np.where(counts == size, rewards.mean(0), -np.inf).argmax()] = np.inf
    return sorted((-merit).argsort()[: max(count, len(set(counts)))].tolist())
