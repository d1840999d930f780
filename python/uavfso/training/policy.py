"""The second stage: a DQN that ranks layer masks, and the guard that says which are safe."""

import numpy as np
import torch
from tqdm import tqdm

from ..modems.learned.autoencoder import Autoencoder
from ..modems.learned.policy import Coverage, Policy
from ..physics.environment import PARAMETERS
from ..physics.scenario import load_scenario
from .dqn import train_dqn
from .grading import Grader, states_of
from .guard import links_by_level, measure_guard
from .recipe import PolicyRecipe


def train_policy(network: Autoencoder, recipe: PolicyRecipe, seed: int, progress: bool) -> Policy:
    grader = Grader(network, np.random.default_rng([seed, 2**32]))
    links = grader.draw_links(recipe)
    levels = links_by_level(network, recipe, links)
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

    grader = Grader(network, np.random.default_rng([seed, 2**32 + 1]))
    measure_guard(policy, grader, recipe, links, levels, progress)
    return policy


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
