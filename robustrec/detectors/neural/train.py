"""Rebuilds the CNN-LSTM's weights from invented worlds: `python -m robustrec.detectors.neural.train`."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as loss_of

from robustrec.detectors.features.stats import Survey
from robustrec.detectors.neural.network import Network, sequences, weights_file
from robustrec.detectors.neural.synthetic import attacked_world

WORLDS, EPOCHS, BATCH = 600, 4, 256
FAKES_A_WORLD, GENUINE_A_WORLD = 80, 160


def examples(worlds: int, rng: Generator) -> tuple[Tensor, Tensor]:
    profiles, labels = [], []
    for _ in range(worlds):
        ratings, fake = attacked_world(rng)
        fakes = rng.permutation(np.flatnonzero(fake))[:FAKES_A_WORLD]
        chosen = np.concatenate([fakes, rng.permutation(np.flatnonzero(~fake))[:GENUINE_A_WORLD]])
        profiles.append(sequences(Survey(ratings))[chosen])
        labels.append(fake[chosen])
    return torch.from_numpy(np.concatenate(profiles)), torch.from_numpy(np.concatenate(labels)).float()


def fit(profiles: Tensor, labels: Tensor, epochs: int) -> Network:
    network, steps = Network(), len(labels) // BATCH
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=epochs * steps)
    for _ in range(epochs):
        for batch in torch.randperm(len(labels)).split(BATCH)[:steps]:
            optimiser.zero_grad()
            loss_of(network(profiles[batch]), labels[batch]).backward()
            optimiser.step()
            schedule.step()
    return network.eval()


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    network = fit(*examples(WORLDS, rng), EPOCHS)
    stored = {name: tensor.half().numpy() for name, tensor in network.state_dict().items()}
    np.savez_compressed(weights_file(), allow_pickle=False, **stored)
    profiles, labels = examples(WORLDS // 20, rng)
    with torch.inference_mode():
        right = ((network(profiles) > 0) == labels).float().mean()
    print(f"Wrote {weights_file()}. Right on {right:.1%} of accounts in new worlds.")


if __name__ == "__main__":
    main()
