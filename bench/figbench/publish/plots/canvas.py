"""What all charts share: panels, a caption, styles, and the file."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from figbench.errors import BadInput
from figbench.report.words import printable
from figbench.storage import require_writable, write

MOST_PANELS = 60
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")

_STYLE: dict[str, object] = {
    "text.parse_math": False,  # a name with dollars in it is not a formula
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "figbench",
    "pdf.fonttype": 42,
    "figure.constrained_layout.use": True,
}


class TooCrowded(BadInput):
    def __init__(self, what: str, count: int, most: int) -> None:
        super().__init__(f"a plot holds at most {most} {what}, not {count:,}; choose with --only")


def rendered(draw: Callable[[], Figure], file_format: str) -> bytes:
    """With no date and none of the user's matplotlibrc, so the same reports give the same file."""
    dates = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the box in its place says as much
        output = io.BytesIO()
        draw().savefig(
            output,
            format=file_format,
            dpi=150,
            bbox_inches="tight",
            metadata=dates.get(file_format),
        )
    return output.getvalue()


class Chart:
    """It shows itself in a notebook."""

    def __init__(self, draw: Callable[[], Figure]) -> None:
        self._draw = draw

    def save(self, path: str | Path) -> None:
        """As PNG, SVG or PDF, by the suffix."""
        content = rendered(self._draw, picture_format(Path(path)))
        require_writable(Path(path).parent)
        write(Path(path), content)

    def figure(self) -> Figure:
        with matplotlib.style.context(["default", _STYLE]):
            return self._draw()

    def _repr_png_(self) -> bytes:
        return rendered(self._draw, "png")


def picture_format(out: Path) -> str:
    if (file_format := out.suffix.lower()[1:]) not in ("svg", "pdf", "png"):
        raise BadInput(f"{out}: expected an .svg, .pdf or .png file")
    return file_format


def panels(count: int, across: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    if count > MOST_PANELS:
        raise TooCrowded("panels", count, MOST_PANELS)
    across = min(across, count)
    down = math.ceil(count / across)
    figure = Figure(figsize=(max(6.5, width * across), height * down))
    return figure, [figure.add_subplot(down, across, n + 1) for n in range(count)]


def caption(figure: Figure, notes: Iterable[str]) -> None:
    """Below the panels, where the saved picture grows to take it in."""
    columns = int(figure.get_figwidth() * 17)
    lines = [
        line for note in [*notes][:40] for line in textwrap.wrap(printable(note)[:400], columns)
    ]
    figure.text(0.005, -0.05 / figure.get_figheight(), "\n".join(lines), va="top", fontsize=7)


def label(text: str, width: int = 48) -> str:
    return textwrap.fill(printable(text)[:200], width)


def plain_log_ticks(axes: Axes, which: str) -> None:
    """The default labels are formulas, which are turned off."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1,) if high / low > 300 else (1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(NullFormatter())
