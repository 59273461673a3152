"""The network of Margaris et al., reading a profile as a walk from obscure items to popular ones."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from robustrec.core.declarations import bundled
from robustrec.data.arrays import Floats
from robustrec.data.feedback import FeedbackName
from robustrec.detectors.features.stats import BINS, BOTTOM, TOP, DatasetStats

_BATCH = 512


def weights_file(feedback: FeedbackName) -> Path:
    return bundled("detectors") / ("cnn-lstm.npz" if feedback == "ratings" else "cnn-lstm-events.npz")


def sequences(stats: DatasetStats) -> Floats:
    """Accounts x channels x bins. No channel depends on the catalogue's size or on the scale."""
    ratings, counts = stats.ratings, stats.bin_counts
    lengths = ratings.user_counts[:, None]
    channels: list[Floats] = [
        np.sqrt(BINS * counts / lengths) - 1,
        np.sqrt(BINS * counts.sum(axis=0) / len(ratings)) - 1,
        np.sqrt(BINS * stats.bin_widths / ratings.n_items) - 1,
        np.log1p(counts) / 2,
        np.log(lengths / ratings.n_items) / 4 + 1,
        np.log(lengths) / 2 - 1.5,
        *(_rating_channels(stats) if stats.rated else _coherence_channels(stats)),
    ]
    return np.stack(np.broadcast_arrays(*channels), axis=1, dtype=np.float32).clip(-4, 4)


def _rating_channels(stats: DatasetStats) -> list[Floats]:
    residuals = stats.z_scores - stats.consensus
    consensus = stats.consensus / np.float32(stats.consensus.std() or 1)
    return [
        stats.bin_sums(stats.z_scores) / (stats.bin_counts + 1),
        _beyond_usual(stats, residuals),
        _beyond_usual(stats, np.abs(residuals)) * 2,
        _beyond_usual(stats, residuals * consensus),
        _beyond_usual(stats, consensus),
        _beyond_usual(stats, stats.levels == TOP) * 2,
        _beyond_usual(stats, stats.levels == BOTTOM) * 2,
    ]


def _coherence_channels(stats: DatasetStats) -> list[Floats]:
    fits = np.nan_to_num(stats.fits)
    fits /= np.float32(fits.std() or 1)
    return [stats.bin_sums(fits) / (stats.bin_counts + 1), _beyond_usual(stats, fits)]


def _beyond_usual(stats: DatasetStats, values: Floats) -> Floats:
    sums, counts = stats.bin_sums(values), stats.bin_counts
    return (sums - counts * sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)) / (counts + 1)


class CnnLstmNetwork(nn.Module):
    """Gives the log-odds that a program wrote each profile."""

    def __init__(self, channels: int, dropout: float = 0.1) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            nn.Conv1d(channels, 64, 3, padding=1),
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
def _trained(feedback: FeedbackName, channels: int, device: str) -> CnnLstmNetwork:
    # Building the layers draws their first weights, which must not move the caller's generator.
    with torch.random.fork_rng(devices=[]), np.load(weights_file(feedback)) as stored:
        network = CnnLstmNetwork(channels)
        network.load_state_dict({name: torch.from_numpy(stored[name]) for name in stored.files})
    return network.to(device).eval()


def log_odds(stats: DatasetStats, device: str) -> Floats:
    profiles, threads = sequences(stats), torch.get_num_threads()
    network = _trained(stats.ratings.feedback.name, profiles.shape[1], device)
    torch.set_num_threads(1)  # more would sum in another order
    try:
        with torch.inference_mode():
            batches = torch.from_numpy(profiles).split(_BATCH)
            return torch.cat([network(batch.to(device)).cpu() for batch in batches]).double().numpy()
    finally:
        torch.set_num_threads(threads)
