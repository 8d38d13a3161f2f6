"""The processes of one run, under `accelerate launch` or `torchrun`; usually there is just one."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, get_int_from_env, parse_flag_from_env, reduce
from torch import Tensor, nn

from nestner.errors import NestnerError

T = TypeVar("T")
_SIZE_VARIABLES = ["WORLD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE"]


class Processes:
    """Processes split each batch and add up their gradients, so they take one process's steps."""

    def __init__(self, device: str) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise NestnerError("training.device is 'cuda', but PyTorch finds no CUDA device.")
        on_cpu = device == "cpu" or not torch.cuda.is_available()
        on_cpu = on_cpu or parse_flag_from_env("ACCELERATE_USE_CPU")
        self.size, self.rank = 1, 0
        self.device = torch.device("cpu" if on_cpu else "cuda")
        # Accelerate's state is global, and would overrule the caller's own `Accelerator`. So one
        # process sets none of it, and several set only the part that says who they are.
        if get_int_from_env(_SIZE_VARIABLES, 1) > 1:
            # The others wait while the first scores dev, which can outlast NCCL's ten minutes.
            state = PartialState(cpu=on_cpu, timeout=timedelta(hours=6))
            self.size, self.rank = state.num_processes, state.process_index
            if not on_cpu:
                self.device = state.device
        self.is_leader = self.rank == 0

    def share(self, batch: Sequence[T]) -> Sequence[T]:
        return batch[self.rank :: self.size]

    def leader_does(self, action: Callable[[], T]) -> T:
        """Run `action` in the first process. All get its result, or its error."""
        if self.size == 1:
            return action()
        outcome: list[T | NestnerError | None] = [None]
        if self.is_leader:
            try:
                outcome = [action()]
            except NestnerError as error:
                outcome = [error]
        result: T | NestnerError = broadcast_object_list(outcome)[0]
        if isinstance(result, NestnerError):
            raise result
        return result

    def totals(self, *values: float) -> list[float]:
        """Each value summed over the processes."""
        if self.size == 1:
            return list(values)
        return self._sum(torch.tensor(values, dtype=torch.float64, device=self.device)).tolist()

    def add_gradients(self, dense: Sequence[nn.Parameter], tables: Sequence[nn.Parameter]) -> None:
        """DistributedDataParallel cannot do this: NCCL has no sparse reduction."""
        if self.size == 1:
            return
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in dense]
        flat = self._sum(torch.cat([gradient.flatten() for gradient in gradients]))
        for parameter, part in zip(dense, flat.split([p.numel() for p in dense]), strict=True):
            parameter.grad = part.view_as(parameter)
        for table in tables:
            self._add_sparse_gradients(table)

    def _add_sparse_gradients(self, table: nn.Parameter) -> None:
        own = table.grad.coalesce() if table.grad is not None else None
        touched = table.new_zeros(len(table))
        if own is not None:
            touched[own.indices()[0]] = 1
        rows = self._sum(touched).nonzero()[:, 0]
        values = table.new_zeros(len(rows), table.size(1))
        if own is not None:
            values[torch.searchsorted(rows, own.indices()[0])] = own.values()
        table.grad = torch.sparse_coo_tensor(
            rows[None], self._sum(values), table.shape, check_invariants=False
        )

    def _sum(self, tensor: Tensor) -> Tensor:
        total: Tensor = reduce(tensor, "sum")
        return total
