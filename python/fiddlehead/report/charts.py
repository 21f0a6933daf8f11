"""The report's charts, as inline SVG."""

import numpy as np

from fiddlehead.detections import Floats

HEADING_EDGES = (0, 0.5, 1, 2, 5, 10, 20, 45, 90, 180)


def precision_recall_frame() -> str:
    """Axes from 0 to 1, with an empty curve and a marker that the page's script moves."""
    ticks = "".join(
        f'<path class="grid" d="M{300 * tick} 0v300M0 {300 * tick}h300"/>'
        f'<text x="{300 * tick}" y="318" text-anchor="middle">{tick:g}</text>'
        f'<text x="-8" y="{304 - 300 * tick}" text-anchor="end">{tick:g}</text>'
        for tick in (0, 0.2, 0.4, 0.6, 0.8, 1)
    )
    return (
        f'<svg viewBox="-56 -12 372 354" role="img" aria-label="Precision against recall">{ticks}'
        '<text x="150" y="338" text-anchor="middle">recall</text>'
        '<text transform="translate(-42 150) rotate(-90)" text-anchor="middle">precision</text>'
        '<g transform="matrix(300 0 0 -300 0 300)"><polyline id="curve"/><circle id="marker" r="0.02"/></g></svg>'
    )


def heading_histogram(errors: Floats) -> str:
    counts, _ = np.histogram(errors, HEADING_EDGES)
    heights = 150 * counts / counts.max()
    bars = "".join(
        f'<rect x="{50 * index + 2}" y="{150 - height:.1f}" width="46" height="{height:.1f}"/>'
        f'<text x="{50 * index + 25}" y="{145 - height:.1f}" text-anchor="middle">{count}</text>'
        for index, (count, height) in enumerate(zip(counts, heights, strict=True))
    )
    edges = "".join(
        f'<text x="{50 * index}" y="168" text-anchor="middle">{edge:g}°</text>'
        for index, edge in enumerate(HEADING_EDGES)
    )
    return f'<svg viewBox="-16 -20 486 196" role="img" aria-label="Heading errors">{bars}{edges}</svg>'
