"""Where torch runs a model, and in what precision."""

import torch

from scenekb.errors import InvalidInput


def usable_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InvalidInput(f"SCENEKB_DEVICE={name} cannot be used: {cause} Use auto, cpu or cuda:0.") from error


def precision(device: torch.device) -> torch.autocast:
    """Half precision on a GPU. A CPU is slower in it."""
    return torch.autocast(device.type, torch.float16, enabled=device.type != "cpu")
