import pytest
import torch

from nestner.networks.layers.lstm import MaskedBiLSTM
from nestner.networks.precision import has_bfloat16, mixed_precision

CPU = torch.device("cpu")


def states_and_gradient(in_bfloat16):
    torch.manual_seed(0)
    lstm, inputs = MaskedBiLSTM(16, 8), torch.randn(3, 7, 16, requires_grad=True)
    with mixed_precision(CPU, enabled=in_bfloat16):
        states = lstm.over_rows(inputs, torch.tensor([7, 4, 1]))
    states.float().sum().backward()
    return states, inputs.grad


@pytest.mark.skipif(not has_bfloat16(CPU), reason="this CPU has no bfloat16")
def test_an_lstm_in_bfloat16_is_close_to_one_in_float32():
    (states, gradient), (exact_states, exact_gradient) = map(states_and_gradient, (True, False))
    assert (states.dtype, exact_states.dtype) == (torch.bfloat16, torch.float32)
    torch.testing.assert_close(states.float(), exact_states, atol=0.02, rtol=0)
    torch.testing.assert_close(gradient, exact_gradient, atol=0.03, rtol=0)


def test_an_lstm_stays_in_float32_on_a_cpu_without_bfloat16(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    assert all(map(torch.equal, states_and_gradient(True), states_and_gradient(False)))
