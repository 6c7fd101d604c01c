"""A slider that needs no kernel: every frame is drawn in advance and kept in the page."""

import base64
import io
import json
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

import matplotlib.pyplot as plt

from ._formatting import format_list

# Only the current frame is an element. The rest are in an attribute, so that a page which strips
# scripts and styles, as an untrusted notebook does, still shows just one.
_ON_INPUT = (
    "const [sentence, alt, picture] = JSON.parse(this.dataset.frames)[this.value];"
    "const slider = this.closest('.slider');"
    "slider.querySelector('p span').textContent = sentence;"
    "Object.assign(slider.querySelector('img'), {alt, src: picture});"
    "this.setAttribute('aria-valuetext', sentence)"
)
# Hidden copies of the sentences reserve the height of the longest, so the figure never moves.
_STYLE = (
    "<style>.slider p{display:grid;margin:0 0 .5em}.slider p>*{grid-area:1/1;font-style:normal}"
    ".slider i::before{content:attr(data-text);visibility:hidden}</style>"
)


class Slider:
    """Show one figure for each of `values`, under a slider that needs no kernel.

    Parameters
    ----------
    draw : callable
        `draw(value)` draws a figure with pyplot, and returns a sentence on what it shows.
        The sentence is shown under the control, and follows `alt` in the figure's alt text.
    values : sequence
        The values to draw, in order.
    label : str
        The control's label.
    alt : str
        The alt text that all the figures share.
    start : object
        The one of `values` to show first.

    Raises
    ------
    ValueError
        If `start` is not in `values`.

    Examples
    --------
    >>> def draw(slope):
    ...     plt.plot([0, slope])
    ...     return f"The slope is {slope}."
    >>> sliders.Slider(draw, [1, 2], start=1, label="Slope", alt="A line.")
    Slope:
    The slope is 1.
    The slope is 2.
    """

    def __init__(
        self, draw: Callable[[Any], str], values: Sequence[Any], *, label: str, alt: str, start: Any
    ) -> None:
        if start not in list(values):
            raise ValueError(f"start must be one of values, {format_list(values)}, got {start!r}.")
        self.label, self.start = label, list(values).index(start)
        self.frames = []
        for value in values:
            sentence, picture = draw(value), io.BytesIO()
            with plt.rc_context({"savefig.bbox": "standard"}):  # every frame the same size
                plt.savefig(picture, format="webp", pil_kwargs={"quality": 80})
            plt.close()
            address = "data:image/webp;base64," + base64.b64encode(picture.getvalue()).decode()
            self.frames.append((sentence, f"{alt} {sentence}", address))

    def _repr_html_(self) -> str:
        sentence, alt, picture = map(escape, self.frames[self.start])
        spacers = "".join(f'<i data-text="{escape(text)}"></i>' for text, *_ in self.frames)
        return (
            f'<div class="slider tex2jax_ignore mathjax_ignore" style="max-width:46em">{_STYLE}'
            f'<label style="display:block"><b>{escape(self.label)}</b> '
            '<span class="how">(drag, or use arrow keys)</span>'
            f'<input type="range" min="0" max="{len(self.frames) - 1}" value="{self.start}" '
            f'aria-valuetext="{sentence}" autocomplete="off" '
            # Without data-lm-suppress-shortcuts, JupyterLab takes the arrow keys for itself.
            'data-lm-suppress-shortcuts="true" style="display:block;width:100%;margin:.5em 0" '
            f'data-frames="{escape(json.dumps(self.frames))}" oninput="{escape(_ON_INPUT)}">'
            f"</label><p><span>{sentence}</span>{spacers}</p>"
            f'<img style="max-width:100%" alt="{alt}" src="{picture}"></div>'
        )

    def __repr__(self) -> str:
        return "\n".join([f"{self.label}:", *(sentence for sentence, *_ in self.frames)])
