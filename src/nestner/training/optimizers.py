"""The optimisers of a network: one for its dense weights, and one for its sparse tables."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, as_tensor, nn, optim

from nestner.config.settings import Config
from nestner.storage.folder import files_of

Parameters = list[nn.Parameter]


def split_parameters(network: nn.Module) -> tuple[Parameters, Parameters, Parameters]:
    """The new dense weights, a transformer's, and the tables."""
    new, tuned, tables = groups = (list[nn.Parameter](), list[nn.Parameter](), list[nn.Parameter]())
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            is_tuned = name.startswith("encoder.embeddings.transformer.")
            (tuned if is_tuned else tables if name.endswith(".table") else new).append(parameter)
    return groups


def optimizers_for(network: nn.Module, settings: Config) -> dict[str, optim.Optimizer]:
    """Each group of parameters keeps its full rate under `initial_lr`."""
    new, tuned, tables = split_parameters(network)
    config, norms_decay = settings.training, "norms decay" in settings.embeddings.former_ways
    decayed = [each for each in tuned if each.dim() > 1 or norms_decay]
    spared = [each for each in tuned if each.dim() == 1 and not norms_decay]
    groups: list[dict[str, Any]] = [
        {"params": new, "initial_lr": config.learning_rate},
        {"params": decayed, "initial_lr": config.transformer_learning_rate},
        {"params": spared, "initial_lr": config.transformer_learning_rate, "weight_decay": 0.0},
    ]
    groups = [group for group in groups if group["params"]]
    kind = {"adamw": optim.AdamW, "adam": optim.Adam, "sgd": optim.SGD}[config.optimizer]
    optimizers: dict[str, optim.Optimizer] = {
        "dense": kind(groups, weight_decay=config.weight_decay, fused=True)
    }
    if tables:
        group = {"params": tables, "initial_lr": config.table_learning_rate}
        optimizers["table"] = optim.SparseAdam([group])
    return optimizers


def optimizer_states(optimizers: Mapping[str, optim.Optimizer]) -> dict[str, Tensor]:
    return {
        f"{group}/{number}/{name}": as_tensor(value)
        for group, optimizer in optimizers.items()
        for number, values in optimizer.state_dict()["state"].items()
        for name, value in values.items()
        if value is not None
    }


def restore_optimizers(
    optimizers: Mapping[str, optim.Optimizer], tensors: Mapping[str, Tensor]
) -> None:
    for name, optimizer in optimizers.items():
        saved = optimizer.state_dict()
        for number in (each for group in saved["param_groups"] for each in group["params"]):
            if values := files_of(f"{name}/{number}/", tensors):
                # SparseAdam counts its steps in a plain int.
                step = {"step": int(values["step"])} if name == "table" else {}
                saved["state"][number] = values | step
        optimizer.load_state_dict(saved)
