"""What cannot fit, told by arithmetic before any memory is taken. Both sums are lower bounds."""

import math

from figbench.backend.interface import Mode
from figbench.errors import Unavailable
from figbench.report.format import Device, Host
from figbench.report.words import size_text
from figbench.spec.layers import shape_text
from figbench.spec.workload import Workload


def require_room_on_host(workload: Workload, host: Host) -> None:
    """For the pictures and the reference: two float32 anchors, float64 weights and gradients,
    and one picture's patches with their gradient."""
    patches = max(
        node.layer.multiply_adds(node.input_shape) // node.output_shape[-1]
        for node in workload.nodes
    )
    needed = _picture_bytes(workload) + 24 * workload.parameter_count + 16 * patches
    if needed > host.memory_bytes:
        raise Unavailable(
            f"{workload.name} needs at least {size_text(needed)} of the host's memory for its "
            f"pictures and its float64 reference, and the host has {size_text(host.memory_bytes)}."
        )


def why_too_large(workload: Workload, mode: Mode, device: Device) -> str | None:
    """For the state, the outputs of one product in bfloat16, and any resident pictures."""
    widest = max(
        math.prod(node.output_shape) if node.layer.multiply_adds(node.input_shape) else 0
        for node in workload.nodes
    )
    needed = 4 * workload.parameter_count * (1 + workload.optimizer.slots)
    needed += 2 * workload.batch * widest + (_picture_bytes(workload) if mode == "tuned" else 0)
    if needed <= device.memory_bytes:
        return None
    room = size_text(device.memory_bytes)
    return f"this needs at least {size_text(needed)}, and {device.name} has {room}"


def require_room_for_pictures(workload: Workload, device: Device) -> None:
    """Raises only if the workload would fit without them."""
    reason = why_too_large(workload, "tuned", device)
    if reason and not why_too_large(workload, "stock", device):
        raise Unavailable(
            f"{workload.data.train:,} pictures of {shape_text(workload.input.shape)} take "
            f"{size_text(_picture_bytes(workload))}, and tuned mode keeps them on the device. With "
            f"{workload.name}, {reason}. Use fewer pictures, or --mode stock."
        )


def _picture_bytes(workload: Workload) -> int:
    return workload.data.train * math.prod(workload.input.shape)
