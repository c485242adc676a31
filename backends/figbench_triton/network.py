"""A network's memory, stage by stage, and the launches that pass through it."""

import math

import torch
from torch import Tensor

from figbench.spec import layers
from figbench.spec.workload import Node
from figbench_triton import sources, tiles
from figbench_triton.forms import Arithmetic, Ending, Gathering, Inlet, Outlet, Rule, Sliding
from figbench_triton.kernels import endings
from figbench_triton.launches import Aside, Launch, over_columns
from figbench_triton.stages import Stage
from figbench_triton.tuning import fastest


class Network:
    """Make it, and ask for its launches, under the device. `slots` is None to go forward only."""

    def __init__(
        self,
        stages: list[Stage],
        batch: int,
        inlet: Inlet,
        gathering: Gathering | None,
        arithmetic: Arithmetic,
        keys: Tensor | None = None,
        slots: int | None = None,
    ) -> None:
        self._batch, self._arithmetic, self._keys, self._slots = batch, arithmetic, keys, slots or 0
        self.states: list[Tensor] = []
        """Views (1 + slots, *shape), in the order of the plan's parameters."""
        self._sources: list[sources.Source] = []
        trains = False
        for number, stage in enumerate(stages, start=1):
            trains |= slots is not None and stage.trainable
            sliding, ending = Sliding.of(stage.source, batch, gathering), Ending.of(stage, trains)
            self._sources.append(self._source(stage, sliding, inlet, ending, number == len(stages)))
            inlet, gathering = inlet._replace(data=self.last.outlet.data), None

    @property
    def last(self) -> sources.Source:
        return self._sources[-1]

    def forward(self) -> list[Launch]:
        return [launch for source in self._sources for launch in source.forward()]

    def backward(self, rule: Rule, rates: Tensor) -> list[Launch | Aside]:
        launches: list[Launch | Aside] = []
        for source, below in reversed([*zip(self._sources, [None, *self._sources], strict=False)]):
            if source.ending.srelu:
                launches += self._srelu_backward(source, rule, rates)
            launches += source.backward(below, rule, rates)
        return launches

    def forget_gradients(self) -> None:
        """Where no pool looks nothing overwrites them, so a diverged run's NaN would stay."""
        for source in self._sources:
            source.outlet.gradient.zero_()

    def _srelu_backward(self, source: sources.Source, rule: Rule, rates: Tensor) -> list[Launch]:
        features = source.ending.features
        arguments = (source.outlet, rates, self._batch, source.ending, rule)
        return fastest(
            tiles.over_the_batch(self._batch),
            lambda tile: [over_columns(endings.srelu_backward, features, tile, *arguments)],
        )

    def _source(
        self, stage: Stage, sliding: Sliding, inlet: Inlet, ending: Ending, is_last: bool
    ) -> sources.Source:
        state = self._state(stage.source)
        common = (sliding, inlet, self._outlet(stage, ending, is_last), ending)
        if stage.source.parameters:
            return sources.Product(*common, state, stage.source.parameters[0], self._arithmetic)
        is_max = isinstance(stage.source.layer, layers.MaxPool)
        return sources.MaxPool(*common) if is_max else sources.Average(*common)

    def _outlet(self, stage: Stage, ending: Ending, is_last: bool) -> Outlet:
        kind = torch.bfloat16 if self._arithmetic.narrow else torch.float32

        def for_batch(node: Node, kind: torch.dtype, needed: bool = True) -> Tensor:
            count = self._batch * math.prod(node.output_shape)
            return torch.zeros(count if needed else 1, dtype=kind)

        key = torch.zeros(2, dtype=torch.int32)
        if stage.dropout and self._keys is not None:
            key = self._keys[stage.dropout.dropouts_before]
        return Outlet(
            data=for_batch(stage.nodes[-1], torch.float32 if is_last else kind),
            unactivated=for_batch(stage.source, kind, ending.trains and ending.srelu),
            winner=for_batch(stage.nodes[-1], torch.int8, ending.trains and ending.pooled),
            srelu=self._state(stage.activation),
            key=key,
            gradient=for_batch(stage.source, kind, ending.trains),
        )

    def _state(self, node: Node | None) -> Tensor:
        """A layer's parameters lie together, so that one pointer reaches them and their slots."""
        if not (node and node.parameters):
            return torch.zeros(1)
        sizes = [parameter.size for parameter in node.parameters]
        state = torch.zeros(1 + self._slots, sum(sizes))
        for part, parameter in zip(state.split(sizes, 1), node.parameters, strict=True):
            self.states.append(part.unflatten(1, parameter.shape))
        return state
