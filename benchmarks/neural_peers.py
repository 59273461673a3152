"""The peers' side of `neural.py`. It imports nothing of ours, as each peer needs an environment of its own.

Usage: python neural_peers.py lenskit|rectools events.npz BATCH. Prints the CPU seconds of one epoch.
"""

import sys
import time

import numpy as np
import pandas as pd
import torch


def lenskit(events, batch):
    from lenskit.data import from_interactions_df
    from lenskit.graphs.lightgcn import LightGCNScorer
    from lenskit.training import TrainingOptions

    model = LightGCNScorer(embedding_size=64, layer_count=3, batch_size=batch)
    trainer = model.create_trainer(from_interactions_df(events), TrainingOptions(device="cpu", rng=0))
    start = time.process_time()
    trainer.train_epoch()
    return time.process_time() - start


def rectools(events, batch):
    """With the paper's loss, which is also its cheapest: binary cross-entropy with one negative."""
    from pytorch_lightning import Callback, Trainer
    from rectools.dataset import Dataset
    from rectools.models import SASRecModel

    marks = []

    class Clock(Callback):
        def on_train_epoch_start(self, *_):
            marks.append(time.process_time())

        on_train_epoch_end = on_train_epoch_start

    def trainer(**_):
        quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
        return Trainer(max_epochs=1, accelerator="cpu", callbacks=[Clock()], **quiet)

    shape = {"n_factors": 64, "n_blocks": 2, "n_heads": 1, "session_max_len": 50}
    model = SASRecModel(**shape, loss="BCE", n_negatives=1, batch_size=batch, get_trainer_func=trainer)
    model.fit(Dataset.construct(events.assign(weight=1, datetime=pd.to_datetime(events.index, unit="s"))))
    return marks[1] - marks[0]


if __name__ == "__main__":
    torch.set_num_threads(1)
    peer = {"lenskit": lenskit, "rectools": rectools}[sys.argv[1]]
    print(peer(pd.DataFrame(dict(np.load(sys.argv[2]))), int(sys.argv[3])))
