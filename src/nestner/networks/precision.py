"""Mixed precision: products in bfloat16, and the weights in float32."""

from contextlib import AbstractContextManager, nullcontext

import torch

from nestner.config.settings import Config
from nestner.config.stack import transformer_mode


def uses_bfloat16(config: Config, device: torch.device) -> bool:
    """`auto` means only for a transformer: the light encoder's products are too small to gain."""
    if config.training.precision != "auto":
        return config.training.precision == "bfloat16"
    return transformer_mode(config) not in (None, "static") and has_bfloat16(device)


def has_bfloat16(device: torch.device) -> bool:
    """Emulated, it is far slower."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    has_instructions = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return bool(has_instructions())


def mixed_precision(device: torch.device, *, enabled: bool) -> AbstractContextManager[object]:
    return torch.autocast(device.type, torch.bfloat16) if enabled else nullcontext()
