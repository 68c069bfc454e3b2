"""A test double for CUDA. The numbers stay on the CPU, so a pass here is no run on a GPU.

It pretends to have two GPUs, and refuses what CUDA refuses: mixed devices, NumPy on a device's
tensor, a generator of another device, products of integers, and, under ``set_sync_debug_mode``, a
wait for the host. Each GPU has its own generator, and follows CUDA's autocast and not the CPU's.

It does not imitate CUDA's rounding, memory or speed, and sees no operation of a backward pass.
"""

import contextlib
import importlib
import warnings

import numpy as np
import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

N_GPUS, NAME = 2, "a test double for CUDA"
CPU, CpuGenerator = torch.device("cpu"), torch.Generator
MOVES = {"to", "cuda", "cpu", "type_as"}
MAY_MIX = {"copy_", "data", "_has_compatible_shallow_copy_type"}
INDEXING = {"__getitem__", "__setitem__"}
PRODUCTS = {"matmul", "mm", "bmm", "mv", "addmm", "baddbmm", "linear"}
READS = {"item", "tolist", "__bool__", "__int__", "__float__", "__index__", "equal", "allclose"}
READS |= {"nonzero", "unique", "masked_select"}  # The values decide their shapes.
FROM_HOST = {"tensor", "as_tensor", "new_tensor"}


def named(device):
    device = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    return torch.device("cuda", device.index or 0) if device.type == "cuda" else device


def device_of(tensor):
    """The mark is on the storage, which a tensor's views, data and parameters share."""
    with contextlib.suppress(NotImplementedError):  # Under torch.func there is no storage.
        return getattr(tensor.untyped_storage(), "pretends", tensor.device)
    return tensor.device


def marked(result, device):
    for tensor in tensors_in(result):
        with contextlib.suppress(NotImplementedError):
            tensor.untyped_storage().pretends = device
    return result


def tensors_in(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, Tensor)]


class Generator(CpuGenerator):
    def __new__(cls, device="cpu"):
        generator = super().__new__(cls)
        generator.pretends = named(device)
        return generator


class CudaDouble(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.generators = [CpuGenerator().manual_seed(index) for index in range(N_GPUS)]
        self.refuses_waits, self.has_bfloat16 = False, True

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(func, "__name__", "")
        if name in ("__get__", "__set__"):
            name = func.__self__.__name__
        if func is torch.device or name == "_parse_to":
            return func(*args, **kwargs)
        if name in ("device", "is_cuda", "is_cpu"):
            device = device_of(args[0])
            return device if name == "device" else name == f"is_{device.type}"
        if name in MOVES:
            return self._moved(name, *args, **kwargs)
        if func is torch.autograd.grad:
            pairs = zip(func(*args, **kwargs), args[1], strict=True)
            return tuple(marked(gradient, device_of(of)) for gradient, of in pairs)
        device = self._checked_device(name, args, kwargs)
        if device.type != "cuda":
            return func(*args, **kwargs)
        if kwargs.get("device") is not None:
            kwargs["device"] = CPU
        if name in ("numpy", "__array__"):
            if not kwargs.get("force"):
                raise TypeError(f"can't convert {device} device type tensor to numpy.")
            self._wait()
        elif self._waits(name, args):
            self._wait()
        if name in PRODUCTS and not args[0].is_floating_point():
            raise RuntimeError("\"addmm_cuda\" not implemented for 'Long'")
        with self._as_on(device):
            result = func(*args, **kwargs)
        if name == "as_tensor":
            result = result.clone()
        return result if name in MAY_MIX - {"data"} else marked(result, device)

    def _checked_device(self, name, args, kwargs):
        tensors = tensors_in(args, kwargs)
        # A number on the CPU goes with any device, and so does an index.
        sources = [t for t in tensors if t.ndim or device_of(t) != CPU]
        if name in INDEXING:
            indices = [t for t in tensors_in(args[1]) if device_of(t) != CPU]
            is_copy = name == "__setitem__" and not any(map(_is_array, tree_leaves(args[1])))
            values = [] if is_copy else [t for t in tensors_in(args[2:]) if t.ndim]
            sources = [args[0], *indices, *values]
        devices = list(dict.fromkeys(map(device_of, sources)))
        gpus = [each for each in devices if each.type == "cuda"]
        if gpus and len(devices) > 1 and name not in MAY_MIX:
            raise RuntimeError(f"Expected all tensors to be on the same device: {name}, {devices}")
        device = named(kwargs["device"]) if kwargs.get("device") else next(iter(gpus), CPU)
        generator = kwargs.get("generator")
        if generator is not None and getattr(generator, "pretends", CPU).type != device.type:
            raise RuntimeError(f"Expected a '{device.type}' device type for generator")
        return device

    def _moved(self, name, tensor, *args, copy=False, **kwargs):
        if name in ("cuda", "cpu"):
            args = (named(args[0] if args and args[0] is not None else name),)
        like = args[0] if args and isinstance(args[0], Tensor) else None
        target, dtype, non_blocking, layout = torch._C._nn._parse_to(*args, **kwargs)
        source = device_of(tensor)
        target = device_of(like) if like is not None else named(target or source)
        if target.type == "cuda" and target.index >= N_GPUS:
            raise RuntimeError("CUDA error: invalid device ordinal")
        if source != target and "cuda" in (source.type, target.type) and not non_blocking:
            self._wait()
        really = CPU if target.type == "cuda" else target
        layout = layout or torch.preserve_format
        moved = tensor.to(really, dtype, copy=copy or source != target, memory_format=layout)
        return marked(moved, target) if target.type == "cuda" else moved

    def _waits(self, name, args):
        if name in INDEXING:  # A mask must be counted, and an index on the host sent.
            arrays = filter(_is_array, tree_leaves(args[1]))
            return any(
                not isinstance(each, Tensor) or each.dtype == torch.bool or device_of(each) == CPU
                for each in arrays
            )
        return name in READS | FROM_HOST

    def _wait(self):
        if self.refuses_waits:
            raise RuntimeError("called a synchronizing CUDA operation")

    @contextlib.contextmanager
    def _as_on(self, device):
        """With that GPU's generator and autocast in place of the CPU's."""
        own, default = self.generators[device.index], torch.default_generator
        of_cpu, is_cast = default.get_state(), torch.is_autocast_enabled("cuda")
        default.set_state(own.get_state())
        try:
            if is_cast or torch.is_autocast_enabled("cpu"):
                with torch.autocast("cpu", torch.get_autocast_dtype("cuda"), is_cast):
                    yield
            else:
                yield
        finally:
            own.set_state(default.get_state())
            default.set_state(of_cpu)

    @contextlib.contextmanager
    def installed(self):
        def generator(device="cuda"):
            return self.generators[named(device).index]

        answers = {
            "is_available": lambda: True,
            "device_count": lambda: N_GPUS,
            "current_device": lambda: 0,
            "get_device_name": lambda device=None: NAME,
            "is_bf16_supported": lambda including_emulation=True: (
                including_emulation or self.has_bfloat16
            ),
            "is_current_stream_capturing": lambda: False,
            "synchronize": lambda device=None: None,
            "set_sync_debug_mode": lambda mode: setattr(self, "refuses_waits", mode == "error"),
            "get_rng_state": lambda device="cuda": generator(device).get_state(),
            "set_rng_state": lambda state, device="cuda": generator(device).set_state(state),
            "manual_seed": lambda seed: generator().manual_seed(seed),
            "manual_seed_all": lambda seed: [each.manual_seed(seed) for each in self.generators],
        }
        importlib.import_module("torch._dynamo")  # It asks about GPUs as it loads, once.

        with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(), self:
            warnings.filterwarnings("ignore", "'pin_memory' argument is set")
            for name, answer in answers.items():
                patch.setattr(torch.cuda, name, answer)
            patch.setattr(torch, "Generator", Generator)
            # A CUDA build of torch would ask the driver for streams and pinned memory.
            patch.setattr(torch.accelerator, "current_accelerator", lambda *_, **__: None)
            patch.setattr(Tensor, "pin_memory", lambda tensor, *_: tensor)
            yield self


def _is_array(index):
    return isinstance(index, Tensor | np.ndarray) and index.ndim > 0
