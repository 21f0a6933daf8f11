"""Places detections in a GeoTIFF on the Earth, as GeoJSON features (RFC 7946)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from fiddlehead.detections import Detections, Floats
from fiddlehead.errors import ImageError
from fiddlehead.extras import require
from fiddlehead.rasters.header import SUFFIXES
from fiddlehead.rasters.tiff import opened

# The WGS84 ellipsoid.
EQUATORIAL_RADIUS = 6_378_137.0
ECCENTRICITY_SQUARED = 6.69437999014e-3
DECIMALS = 9
"""Of a degree: about 0.1 mm."""


@dataclass(frozen=True)
class Georeference:
    """Where a GeoTIFF's pixels lie."""

    path: Path
    crs: Any
    matrix: Floats
    """2×3, from pixels to the coordinates of `crs`. GDAL's pixel origin is the same as ours."""

    @classmethod
    def of(cls, path: Path) -> Self:
        if path.suffix.lower() not in SUFFIXES:
            raise ImageError(f"{path}: GeoJSON needs a GeoTIFF")
        with opened(path) as dataset:
            if dataset.transform.is_identity or not dataset.crs:
                cause = "has only control points: warp it first" if dataset.gcps[0] else "is not georeferenced"
                raise ImageError(f"{path}: {cause}, so it cannot give GeoJSON")
            place = cls(path, dataset.crs, np.reshape(tuple(dataset.transform)[:6], (2, 3)))
            # A system that is not tied to the Earth fails here, before the search.
            place.degrees(np.array([dataset.width, dataset.height]) / 2)
        return place

    def degrees(self, points: Floats) -> Floats:
        """The longitude and latitude of each point in pixels."""
        warp = require("rasterio.warp", "tiff")
        x, y = (points.reshape(-1, 2) @ self.matrix[:, :2].T + self.matrix[:, 2]).T
        try:
            placed = np.column_stack(warp.transform(self.crs, "EPSG:4326", x, y))
        except Exception as error:  # GDAL's errors have no public base class.
            raise ImageError(f"{self.path}: its coordinates cannot be turned into WGS84: {error}") from error
        return placed.reshape(points.shape)

    def features(self, found: Detections) -> list[dict[str, Any]]:
        """One polygon for each detection, with its bearing clockwise from true north and its sides in metres."""
        if not len(found):
            return []
        placed = self.degrees(np.concatenate([found.boxes[:, None, :2], found.corners], axis=1))
        centres = placed[:, :1]
        centres[..., 0] = (centres[..., 0] + 180) % 360 - 180
        # An outline that crosses the antimeridian stays in one piece.
        offsets = (placed[:, 1:] - centres + 180) % 360 - 180
        top_left, top_right, bottom_right, bottom_left = _metres(offsets, centres[..., 1]).T
        ahead = (top_left + top_right - bottom_left - bottom_right) / 2
        across = (top_right + bottom_right - top_left - bottom_left) / 2
        bearings = np.round(90 - np.angle(ahead, deg=True), 2) % 360
        # Rings run anticlockwise on the map, which may be the image's mirror.
        clockwise = (across.conj() * ahead).imag > 0
        rings = np.round(centres + offsets, DECIMALS)
        return [
            {
                "type": "Feature",
                "geometry": {
                    "type": "Polygon",
                    "coordinates": [rings[row, [0, 3, 2, 1, 0] if clockwise[row] else [0, 1, 2, 3, 0]].tolist()],
                },
                "properties": {
                    "image": str(self.path),
                    "label": str(found.labels[row]),
                    "score": float(found.scores[row]),
                    "bearing": round(float(bearings[row]), 2),
                    "longitude": round(float(centres[row, 0, 0]), DECIMALS),
                    "latitude": round(float(centres[row, 0, 1]), DECIMALS),
                    "width_m": round(float(abs(across[row])), 4),
                    "length_m": round(float(abs(ahead[row])), 4),
                    "mirrored": bool(found.mirrored[row]),
                    "truncated": bool(found.truncated[row]),
                },
            }
            for row in range(len(found))
        ]


def _metres(offsets: Floats, latitudes: Floats) -> Any:
    """Small offsets in degrees, as east + i·north, by the ellipsoid's two radii of curvature."""
    latitudes = np.radians(latitudes)
    squeeze = 1 - ECCENTRICITY_SQUARED * np.sin(latitudes) ** 2
    east = EQUATORIAL_RADIUS / np.sqrt(squeeze) * np.cos(latitudes)
    north = EQUATORIAL_RADIUS * (1 - ECCENTRICITY_SQUARED) / squeeze**1.5
    return np.radians(offsets[..., 0]) * east + 1j * np.radians(offsets[..., 1]) * north
