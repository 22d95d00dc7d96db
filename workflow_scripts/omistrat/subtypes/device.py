"""Where networks are trained."""

import os
import sys

import torch


def training_device() -> torch.device:
    """A GPU if there is one that works. Torch also offers cards that are full, or too old for its kernels."""
    if torch.cuda.is_available():
        try:
            torch.ones(1, device="cuda").add(1).item()
            return torch.device("cuda")
        except RuntimeError as error:
            print(f"omistrat: training on the CPU, since the GPU fails: {str(error).splitlines()[0]}", file=sys.stderr)
    elif os.environ.get("CUDA_VISIBLE_DEVICES"):
        print(f"omistrat: training on the CPU, since torch {torch.__version__} cannot use the GPU", file=sys.stderr)
    return torch.device("cpu")
