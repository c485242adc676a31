"""The optimizers' settings. `docs/workloads.md` gives their formulas."""

from typing import Annotated, Any

from msgspec import Meta

from figbench.spec.layers import Settings

Rate = Annotated[float, Meta(ge=1e-8, le=100)]
# Any closer to 1, and float32 cannot hold 1 - beta to the precision that the check asks for.
Beta = Annotated[float, Meta(ge=0, le=0.9999)]

MAX_NORM_EPSILON = 1e-7


class Adam(Settings, frozen=True, tag_field="type", tag="adam"):
    rate: Rate = 1e-3
    beta1: Beta = 0.9
    beta2: Beta = 0.999
    epsilon: Annotated[float, Meta(ge=1e-12, le=1)] = 1e-8

    @property
    def slots(self) -> int:
        """Tensors of state for each parameter: the first moment, then the second."""
        return 2


class SGD(Settings, frozen=True, tag_field="type", tag="sgd"):
    rate: Rate = 0.01
    momentum: Beta = 0.0
    decay: Annotated[float, Meta(ge=0, le=1)] = 0.0

    @property
    def slots(self) -> int:
        """Tensors of state for each parameter: the velocity, if there is momentum."""
        return 1 if self.momentum else 0

    def rate_at(self, steps_taken: Any) -> Any:
        """The decayed rate, for a count that is a number or any framework's scalar."""
        return self.rate / (1 + self.decay * steps_taken)


Optimizer = Adam | SGD
