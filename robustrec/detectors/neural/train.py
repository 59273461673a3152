"""Rebuilds the CNN-LSTM's weights from invented datasets.

Usage: python -m robustrec.detectors.neural.train [ratings | events]
"""

import sys
from typing import get_args

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as loss_of

from robustrec.core.settings import Settings
from robustrec.data.feedback import FeedbackName
from robustrec.detectors.features.stats import DatasetStats
from robustrec.detectors.neural.network import CnnLstmNetwork, sequences, weights_file
from robustrec.detectors.neural.synthetic import attacked_dataset


class TrainingSettings(Settings):
    # Many small datasets, so that the network learns what holds in all of them.
    datasets: int = 600
    # The accounts taken from each, so that a large dataset weighs no more than a small one.
    fakes: int = 80
    genuine: int = 160
    # A short, strongly regularised fit, since real data will be unlike any of them.
    epochs: int = 4
    batch: int = 256
    learning_rate: float = 5e-3
    weight_decay: float = 0.05


def examples(feedback: FeedbackName, settings: TrainingSettings, rng: Generator) -> tuple[Tensor, Tensor]:
    profiles, labels = [], []
    for _ in range(settings.datasets):
        ratings, fake = attacked_dataset(feedback, rng)
        fakes = rng.permutation(np.flatnonzero(fake))[: settings.fakes]
        chosen = np.concatenate([fakes, rng.permutation(np.flatnonzero(~fake))[: settings.genuine]])
        profiles.append(sequences(DatasetStats(ratings))[chosen])
        labels.append(fake[chosen])
    return torch.from_numpy(np.concatenate(profiles)), torch.from_numpy(np.concatenate(labels)).float()


def fit(profiles: Tensor, labels: Tensor, settings: TrainingSettings) -> CnnLstmNetwork:
    network, steps = CnnLstmNetwork(profiles.shape[1]), len(labels) // settings.batch
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=settings.weight_decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.learning_rate, total_steps=settings.epochs * steps
    )
    for _ in range(settings.epochs):
        for batch in torch.randperm(len(labels)).split(settings.batch)[:steps]:
            optimiser.zero_grad()
            loss_of(network(profiles[batch]), labels[batch]).backward()
            optimiser.step()
            schedule.step()
    return network.eval()


def rebuild(feedback: FeedbackName) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    settings, rng = TrainingSettings(), np.random.default_rng(0)
    network = fit(*examples(feedback, settings, rng), settings)
    stored = {name: tensor.half().numpy() for name, tensor in network.state_dict().items()}
    np.savez_compressed(weights_file(feedback), allow_pickle=False, **stored)
    profiles, labels = examples(feedback, TrainingSettings(datasets=30), rng)
    with torch.inference_mode():
        right = ((network(profiles) > 0) == labels).float().mean()
    print(f"Wrote {weights_file(feedback)}. Right on {right:.1%} of accounts in new datasets.")


def main() -> None:
    chosen = [feedback for feedback in get_args(FeedbackName) if sys.argv[1:] in ([], [feedback])]
    if not chosen:
        sys.exit(__doc__)
    for feedback in chosen:
        rebuild(feedback)


if __name__ == "__main__":
    main()
