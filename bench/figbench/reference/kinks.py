"""Where correct code may disagree with the reference.

The gradient jumps where a unit crosses zero or two values of a pool change places. Rounding
decides such close calls, and a few of them move a gradient far more than rounding itself does.
Deciding them all the other way measures how far.
"""

from dataclasses import dataclass

import numpy as np

from figbench.portable import Array


@dataclass(frozen=True)
class CloseCalls:
    margin: float = 0.0
    """How near counts as close, as a share of the root mean square of the layer's input."""
    exact: bool = False
    """Whether exact zeros and ties count too."""

    def width(self, x: Array) -> float:
        return self.margin * float(np.sqrt(np.vdot(x, x) / x.size))

    def cross_zero(self, u: Array, x: Array) -> Array:
        """`u`, a shift of the layer's input `x`, with close values moved just across zero."""
        if not self.margin:
            return u
        width = self.width(x)
        close = np.abs(u) < width
        if not self.exact:
            close &= u != 0
        crossed = u.copy()
        crossed[close] = np.where(u[close] > 0, -width, width) / 1000
        return crossed

    def rivals(self, candidate: Array, top: Array, width: float) -> Array:
        """Where a value of a pool might be taken for the maximum."""
        # A zero comes from a ReLU or a dropout, and would pass no gradient on.
        close: Array = (candidate >= top - width) & (candidate != 0)
        return close if self.exact else close & (candidate != top)


AS_COMPUTED = CloseCalls()
