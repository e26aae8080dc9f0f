"""torch's part in a saved model: its tensors as safetensors, and its own names for the rest.

torch is imported only by a model that holds something of torch's.
"""

import sys
from typing import Any

WEIGHTS_FILE = "weights.safetensors"
_ACTIVATIONS = ("elu", "gelu", "leaky_relu", "relu", "selu", "sigmoid", "silu", "softplus", "tanh")
_NAMESPACES = ("torch.nn.functional", "torch")


def is_tensor(value: object) -> bool:
    """Tell whether this is a tensor or a parameter, and of no subclass with state of its own."""
    torch = sys.modules.get("torch")
    return torch is not None and type(value) in (torch.Tensor, torch.nn.Parameter)


def is_device(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].device)


def public_name(value: object) -> str | None:
    """Return the name of a dtype or of a compiled function such as `torch.tanh`."""
    if (torch := sys.modules.get("torch")) is None:
        return None
    if isinstance(value, torch.dtype):
        return str(value)
    name = getattr(value, "__name__", "") if callable(value) else ""
    spaces = (space for space in _NAMESPACES if vars(sys.modules[space]).get(name) is value)
    return next((f"{space}.{name}" for space in spaces), None)


def is_harmless(name: str) -> bool:
    """Tell whether this names an activation function or a dtype."""
    module, _, attribute = name.rpartition(".")
    if module not in _NAMESPACES:
        return False
    import torch

    return attribute in _ACTIVATIONS or isinstance(vars(torch).get(attribute), torch.dtype)


def describe(tensor: Any) -> list[Any]:
    """Return what safetensors does not keep of a tensor, as `restore` takes it."""
    is_parameter = type(tensor).__name__ == "Parameter"
    return [is_parameter, tensor.requires_grad and tensor.is_leaf, str(tensor.device)]


def restore(tensor: Any, is_parameter: bool, requires_grad: bool, place: str) -> Any:
    import torch

    tensor = tensor.to(device(place))
    if is_parameter:
        return torch.nn.Parameter(tensor, requires_grad)
    return tensor.requires_grad_(requires_grad)


def device(name: str) -> Any:
    """Return the device, or the CPU on a machine that has no such accelerator."""
    import torch

    wanted, present = torch.device(name), torch.accelerator.current_accelerator(True)
    return wanted if present and present.type == wanted.type else torch.device("cpu")


def dumps(tensors: dict[str, Any]) -> bytes:
    import safetensors.torch

    # safetensors refuses tensors that share memory, as the weights of an LSTM may.
    copies = {key: tensor.detach().cpu().contiguous().clone() for key, tensor in tensors.items()}
    return safetensors.torch.save(copies)


def loads(data: bytes) -> dict[str, Any]:
    import safetensors.torch

    return safetensors.torch.load(data)
