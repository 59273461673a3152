"""Where torch computes."""

from typing import Annotated, Literal

from pydantic import AfterValidator


def _present(device: str) -> str:
    if device == "cuda":
        import torch  # slow, so only where it must be asked

        if not torch.cuda.is_available():
            raise ValueError('torch finds no CUDA device here. Use "cpu"')
    return device


Device = Annotated[Literal["cpu", "cuda"], AfterValidator(_present)]
