"""How far correct code may be from the reference. `docs/check.md` has the measurements."""

from dataclasses import dataclass

from figbench.backend.interface import Platform, Precision
from figbench.reference.kinks import CloseCalls


@dataclass(frozen=True)
class Bounds:
    loss: float
    gradient: float
    """For rounding alone. Each tensor is also allowed what its close calls could do."""
    close_calls: CloseCalls
    sequence: float


# Gradients are themselves rounded to 8 bits, which shows where their terms nearly cancel.
_BF16 = Bounds(2e-2, 8e-2, CloseCalls(3e-2, exact=True), sequence=0.2)

# A card's convolutions may use Winograd or FFT forms, which round more and break exact ties, and
# may add with atomics, so that one step run twice gives different last bits.
BOUNDS: dict[tuple[Platform, Precision], Bounds] = {
    ("cpu", "fp32"): Bounds(1e-5, 1e-4, CloseCalls(1e-5), sequence=1e-2),
    ("cuda", "fp32"): Bounds(1e-4, 1e-3, CloseCalls(1e-4, exact=True), sequence=0.1),
    ("cuda", "tf32"): Bounds(2e-2, 3e-2, CloseCalls(1.2e-2, exact=True), sequence=0.2),
    ("cpu", "bf16"): _BF16,
    ("cuda", "bf16"): _BF16,
}

CLOSE_CALL_FACTOR = 1.5
SMALL_TENSOR_SHARE = 0.02
"""A gradient whose terms nearly cancel is judged against this share of the whole gradient."""

# Optimizers work in float32 at every precision, so their formulas have one bound.
UPDATE = 1e-3
ONE_ROUNDING = 2**-24
ROUNDING = 32 * ONE_ROUNDING
"""Of a whole update, relative to the value stored. A max-norm rounds several times, and a card's
compilers divide only to within two units in the last place."""
MOST_ROUNDING = 0.03
"""The largest share of a gradient that rounding of the state may excuse."""
