"""Watches one pass through a network, to learn which layers feed which, whatever its code looks like."""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves


class Trace(TorchFunctionMode):
    """`inputs` and `outputs` hold the tensors of each module that ran exactly once."""

    def __init__(self, network: nn.Module, example: Tensor) -> None:
        super().__init__()
        self._calls: dict[nn.Module, list[tuple[Any, Any]]] = defaultdict(list)
        self._users: Counter[Tensor] = Counter()
        with ExitStack() as hooks:
            for module in network.modules():
                hooks.enter_context(module.register_forward_hook(self._record))
            with self:
                network(example)
        once = {module: calls[0] for module, calls in self._calls.items() if len(calls) == 1}
        self.inputs = {module: given for module, (given, _) in once.items() if isinstance(given, Tensor)}
        self.outputs = {module: once[module][1] for module in self.inputs}

    def sole_reader(self, module: nn.Module, kinds: tuple[type, ...]) -> Any:
        """The module of one of `kinds` that takes this one's output, provided that nothing else does."""
        output = self.outputs[module]
        readers = (other for other, given in self.inputs.items() if given is output and type(other) in kinds)
        return next(readers, None) if self._users[output] == 1 else None

    def _record(self, module: nn.Module, arguments: tuple[Any, ...], output: Any) -> None:
        self._calls[module].append((arguments[0] if len(arguments) == 1 else None, output))

    def __torch_function__(self, function: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **kwargs or {})
        tensors = [item for item in tree_leaves((args, kwargs)) if isinstance(item, Tensor)]
        # Asking for a shape is no use of a tensor, and neither is dropout that is switched off.
        if function is not nn.functional.dropout and any(isinstance(item, Tensor) for item in tree_leaves(result)):
            self._users.update(tensors)
        return result
