"""Draws the figures, with matplotlib."""

import io
from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

from PIL import Image

from fiddlehead.evaluation.curves import Curves
from fiddlehead.extras import require

DOTS_PER_INCH = 110
LETTERS_PER_INCH = 14


def library() -> Any:
    return require("matplotlib.figure", "paper")


class Plot:
    """A grid of `panels`, each `inches` wide and high, under a title."""

    def __init__(self, title: str, rows: int = 1, columns: int = 1, inches: tuple[float, float] = (5.6, 4.8)) -> None:
        self.figure = library().Figure((columns * inches[0], rows * inches[1] + 0.8), layout="constrained")
        self.figure.suptitle(title)
        self.panels = self.figure.subplots(rows, columns, squeeze=False)

    def picture(self, notes: Sequence[str] = ()) -> Image.Image:
        """The notes go into the picture, so that they stay with it wherever it is pasted."""
        width = int(LETTERS_PER_INCH * self.figure.get_figwidth())
        self.figure.supxlabel("\n".join(fill(note, width) for note in notes), fontsize=8)
        buffer = io.BytesIO()
        self.figure.savefig(buffer, format="png", dpi=DOTS_PER_INCH)
        return Image.open(buffer).convert("RGB")


def draw_curves(panel: Any, curves: Mapping[str, Curves], title: str) -> None:
    """Recall against 1 − precision, as in the paper. A curve crosses the dotted line at its EER."""
    for name, one in curves.items():
        panel.plot(1 - one.precision, one.recall, label=f"{name}: EER {one.eer:.3f}")
    reach = min(1.0, max(0.1, *(2 * (1 - one.eer) for one in curves.values())))
    panel.plot([0, 1], [1, 0], ":", color="grey")
    edge = 0.02 * reach
    panel.set(xlim=(-edge, reach), ylim=(1 - reach, 1 + edge), xlabel="1 − precision", ylabel="recall", title=title)
    panel.grid(alpha=0.3)
    panel.legend(loc="lower right", fontsize=9)


def draw_image(panel: Any, image: Image.Image, title: str = "") -> None:
    """The panel's coordinates become the image's, with the origin at its top-left corner."""
    panel.imshow(image, extent=(0, image.width, image.height, 0))
    panel.set_autoscale_on(False)
    panel.set_title(title, fontsize=10)
    panel.set_axis_off()
