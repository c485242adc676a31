"""The training step as a few kernels, replayed as one CUDA graph."""

from collections.abc import Callable

import torch

from figbench.backend.interface import Setup, TunedTrainer
from figbench.plan.schedule import Schedule, epoch_schedule
from figbench.plan.state import State
from figbench.portable import Array
from figbench_torch.device import allocator_peak_bytes
from figbench_torch.native import assign
from figbench_triton import tiles
from figbench_triton.device import prepare
from figbench_triton.forms import Arithmetic, Gathering, Inlet, Rule
from figbench_triton.kernels import step
from figbench_triton.launches import Program, over_tiles
from figbench_triton.network import Network
from figbench_triton.stages import Stage, copying, grouped
from figbench_triton.timetable import Timetable


class Step:
    """Each call of `program` trains on the timetable's next line."""

    def __init__(self, setup: Setup, device: torch.device, arithmetic: Arithmetic) -> None:
        workload, dataset, batch = setup.workload, setup.dataset, setup.workload.batch
        self.gathering = Gathering(workload.augmentation is not None, bool(dataset.offset.any()))
        # Any epoch will do: it gives the table its shape, and valid lines to warm up on.
        epoch = epoch_schedule(workload, dataset.labels, seed=0, epoch=0)
        with device:
            self.timetable = timetable = Timetable(epoch, workload.optimizer)
            now, classes = timetable.now, workload.nodes[-1].output_shape[0]
            pictures, offset = map(torch.as_tensor, (dataset.pictures, dataset.offset))
            self.inlet = Inlet(pictures, now.indices, now.warps, offset)
            how = (self.gathering, arithmetic, now.keys, workload.optimizer.slots)
            self.network = network = Network(grouped(workload.nodes), batch, self.inlet, *how)
            self.loss_sums = torch.zeros(batch)
            tensors = (network.last.outlet, now.labels, now.weights, self.loss_sums)
            forms = (batch, classes, network.last.ending)
            loss = over_tiles(step.loss, batch, 1, tiles.logits(batch, classes), *tensors, *forms)
            backward = network.backward(Rule.of(workload.optimizer), timetable.rates)
            self.program = Program(
                [timetable.advance(), *network.forward(), loss, *backward], device
            )
        timetable.load(epoch, steps_taken=0)


class Tuned(TunedTrainer):
    def __init__(self, setup: Setup) -> None:
        self._workload = setup.workload
        self._device, self._arithmetic = prepare(setup.platform, setup.precision)
        self._step = step = Step(setup, self._device, self._arithmetic)
        self._take_step = step.program.replayer(rewind=step.timetable.position.zero_)
        self._steps_taken = 0
        self.choices = step.program.choices

    def load(self, state: State) -> None:
        for n, held in enumerate(self._step.network.states):
            assign(held, [arrays[n] for arrays in (state.params, *state.slots)])
        self._step.network.forget_gradients()
        self._steps_taken = state.steps_taken

    def read(self) -> State:
        params, *slots = (
            [held[k].to("cpu", copy=True).numpy() for held in self._step.network.states]
            for k in range(1 + self._workload.optimizer.slots)
        )
        return State(params, slots, self._steps_taken)

    def run(self, schedule: Schedule, ready: Callable[[], None]) -> float:
        step = self._step
        step.timetable.load(schedule, self._steps_taken)
        step.loss_sums.zero_()
        torch.get_device_module(self._device).synchronize()
        ready()
        for _ in range(schedule.steps):
            self._take_step()
        self._steps_taken += int(step.timetable.position)  # as the device counted; this waits
        return float(step.loss_sums.cpu().sum()) / schedule.steps

    def inputs(self, step: Schedule) -> tuple[Array, list[Array]]:
        workload, own = self._workload, self._step
        own.timetable.load(Schedule(*(array[None] for array in step)), steps_taken=0)
        own.timetable.advance()()

        def passed(stage: Stage, inlet: Inlet, gathering: Gathering | None) -> Array:
            how = (gathering, self._arithmetic, own.timetable.now.keys)
            with self._device:
                network = Network([stage], workload.batch, inlet, *how)
                Program([*network.forward()], self._device)()
            values = network.last.outlet.data.cpu().numpy()
            shaped: Array = values.reshape(workload.batch, *stage.nodes[-1].output_shape)
            return shaped

        masks = []
        for node in workload.dropouts:
            ones = torch.ones(workload.batch, *node.input_shape, device=self._device)
            stage = Stage(copying(node.input_shape).source, dropout=node)
            masks.append(passed(stage, own.inlet._replace(data=ones), None) != 0)
        return passed(copying(workload.input.shape), own.inlet, own.gathering), masks

    def allocator_peak_bytes(self) -> int | None:
        return allocator_peak_bytes(self._device)
