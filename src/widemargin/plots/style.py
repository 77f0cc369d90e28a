"""What the figures share: colours, axes, and the handling of the user's own text."""

from typing import Any

from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
COLOURS = BLUE, ORANGE, GREEN, RED, PURPLE, SKY
GREY = "#999999"
DASHES = "-", "--", ":", "-."
MARKERS = "o", "s", "^", "v", "D", "P"  # one for each colour, so that colour is never the only cue


def axes(ax: Axes | None, x: str, y: str) -> Axes:
    """`ax`, or the axes of a new figure, with these labels."""
    if ax is None:
        from matplotlib import pyplot  # which picks a backend, so only where it is needed

        ax = pyplot.figure(layout="constrained").add_subplot()
    ax.set(xlabel=x, ylabel=y)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Axes, **options: Any) -> Axes:
    """`ax`, with a legend added."""
    ax.legend(fontsize="small", framealpha=0.85, edgecolor="none", **options)
    return ax


def literal(text: Any) -> str:
    """A label from the user's data, which Matplotlib must neither read as mathematics nor hide."""
    label = str(text).replace("$", r"\$")
    if label.startswith("_"):  # a legend leaves such a label out
        return f" {label}"
    return label


def require(given: Any, kind: type | tuple[type, ...], source: str) -> None:
    """Refuses anything but a `kind`. `source` tells the user where to get one."""
    if not isinstance(given, kind):
        raise TypeError(f"This figure needs {source}, and got a {type(given).__name__}.")
