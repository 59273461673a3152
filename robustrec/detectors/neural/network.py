"""The network of Margaris et al., reading a profile as a walk from obscure items to popular ones."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from robustrec.core.declarations import bundled
from robustrec.data.arrays import Floats
from robustrec.detectors.features.stats import BINS, BOTTOM, TOP, DatasetStats

CHANNELS = 13
_BATCH = 512


def weights_file() -> Path:
    return bundled("detectors") / "cnn-lstm.npz"


def sequences(stats: DatasetStats) -> Floats:
    """Accounts x channels x bins. No channel depends on the catalogue's size or on the scale."""
    ratings, counts = stats.ratings, stats.bin_counts
    lengths = ratings.user_counts[:, None]
    residuals = stats.z_scores - stats.consensus
    consensus = stats.consensus / np.float32(stats.consensus.std() or 1)

    def beyond_usual(values: Floats) -> Floats:
        sums = stats.bin_sums(values)
        return (sums - counts * sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)) / (counts + 1)

    channels: list[Floats] = [
        np.sqrt(BINS * counts / lengths) - 1,
        np.sqrt(BINS * counts.sum(axis=0) / len(ratings)) - 1,
        np.sqrt(BINS * stats.bin_widths / ratings.n_items) - 1,
        np.log1p(counts) / 2,
        np.log(lengths / ratings.n_items) / 4 + 1,
        np.log(lengths) / 2 - 1.5,
        stats.bin_sums(stats.z_scores) / (counts + 1),
        beyond_usual(residuals),
        beyond_usual(np.abs(residuals)) * 2,
        beyond_usual(residuals * consensus),
        beyond_usual(consensus),
        beyond_usual(stats.levels == TOP) * 2,
        beyond_usual(stats.levels == BOTTOM) * 2,
    ]
    return np.stack(np.broadcast_arrays(*channels), axis=1, dtype=np.float32).clip(-4, 4)


class Network(nn.Module):
    """Gives the log-odds that a program wrote each profile."""

    def __init__(self, dropout: float = 0.1) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            nn.Conv1d(CHANNELS, 64, 3, padding=1),
            nn.ReLU(),
            nn.Conv1d(64, 64, 3, padding=1),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.MaxPool1d(2),
        )
        self.wide = nn.LSTM(64, 64, batch_first=True)
        self.between = nn.Sequential(nn.BatchNorm1d(64), nn.Dropout(dropout))
        self.narrow = nn.LSTM(64, 32, batch_first=True)
        self.head = nn.Sequential(nn.BatchNorm1d(32), nn.Dropout(dropout), nn.Linear(32, 1))

    def forward(self, profiles: Tensor) -> Tensor:
        steps = self.wide(self.convolutions(profiles).mT)[0]
        steps = self.narrow(self.between(steps.mT).mT)[0]
        return self.head(steps[:, -1])[:, 0]


@cache
def _trained(device: str) -> Network:
    # Building the layers draws their first weights, which must not move the caller's generator.
    with torch.random.fork_rng(devices=[]), np.load(weights_file()) as stored:
        network = Network()
        network.load_state_dict({name: torch.from_numpy(stored[name]) for name in stored.files})
    return network.to(device).eval()


def log_odds(stats: DatasetStats, device: str) -> Floats:
    network, threads = _trained(device), torch.get_num_threads()
    torch.set_num_threads(1)  # more would sum in another order
    try:
        with torch.inference_mode():
            batches = torch.from_numpy(sequences(stats)).split(_BATCH)
            return torch.cat([network(batch.to(device)).cpu() for batch in batches]).double().numpy()
    finally:
        torch.set_num_threads(threads)
