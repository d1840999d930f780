"""Deep Q-learning with Table III's settings, on rewards measured beforehand."""

import copy

import torch
from torch import Tensor
from tqdm import trange

from ..modems.learned.policy import Policy

LEARNING_RATE = 3e-4
DISCOUNT = 0.99
TARGET_UPDATE_RATE = 1e-3
EXPLORATION_DECAY = 0.995
MIN_EXPLORATION = 0.01
MEMORY = 100_000
BATCH = 128
PRIORITY_ALPHA = 0.6
PRIORITY_BETA = 0.4

# Exploration decays by the episode, so these must be long enough to try each mask in each state.
_STEPS_PER_EPISODE = 2000
_UPDATES_PER_EPISODE = 100


class Replay:
    """A ring of (state, action, next state) indices, drawn in proportion to their last error."""

    def __init__(self, generator: torch.Generator):
        self._generator = generator
        self._transitions = torch.zeros(MEMORY, 3, dtype=torch.long)
        self._priorities = torch.zeros(MEMORY)
        self._written = 0

    def add(self, transitions: Tensor) -> None:
        slots = (self._written + torch.arange(len(transitions))) % MEMORY
        self._transitions[slots] = transitions
        self._priorities[slots] = self._priorities.max().clamp(min=1)
        self._written += len(transitions)

    def draw(self) -> tuple[Tensor, Tensor, Tensor]:
        """Slots, their transitions, and the weights that undo the bias of the draw."""
        slots = torch.multinomial(self._priorities, BATCH, True, generator=self._generator)
        weights = self._priorities[slots] ** -PRIORITY_BETA
        return slots, self._transitions[slots], weights / weights.max()

    def update(self, slots: Tensor, errors: Tensor) -> None:
        self._priorities[slots] = (errors.abs() + 0.01) ** PRIORITY_ALPHA


def train_dqn(
    policy: Policy, states: Tensor, rewards: Tensor, episodes: int, seed: int, progress: bool
) -> None:
    """An episode visits random rows of `states`; the agent sees only the rewards it acts for."""
    generator = torch.Generator().manual_seed(seed)
    target, replay = copy.deepcopy(policy), Replay(generator)
    optimiser = torch.optim.AdamW(policy.parameters(), LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, episodes)
    for episode in trange(episodes, desc="DQN", unit="episode", disable=not progress):
        visited = torch.randint(len(states), (_STEPS_PER_EPISODE + 1,), generator=generator)
        with torch.no_grad():
            greedy = policy(states[visited[:-1]]).argmax(-1)
        random = torch.randint(rewards.shape[1], greedy.shape, generator=generator)
        exploration = max(EXPLORATION_DECAY**episode, MIN_EXPLORATION)
        explore = torch.rand(greedy.shape, generator=generator) < exploration
        replay.add(torch.stack([visited[:-1], random.where(explore, greedy), visited[1:]], -1))

        for _ in range(_UPDATES_PER_EPISODE):
            slots, transitions, weights = replay.draw()
            state, action, following = transitions.T
            with torch.no_grad():
                goal = rewards[state, action] + DISCOUNT * target(states[following]).amax(-1)
            errors = policy(states[state]).gather(1, action[:, None])[:, 0] - goal
            optimiser.zero_grad()
            (weights * errors**2).mean().backward()
            optimiser.step()
            replay.update(slots, errors.detach())
            with torch.no_grad():
                for slow, fast in zip(target.parameters(), policy.parameters(), strict=True):
                    slow.lerp_(fast, TARGET_UPDATE_RATE)
        schedule.step()
