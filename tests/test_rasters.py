"""TIFFs that are read by window, and GeoTIFFs."""

import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fiddlehead as fh
from fiddlehead.cli import main
from fiddlehead.errors import ImageError, SettingError
from fiddlehead.rasters import find, header, windows
from fiddlehead.rasters.geo import Georeference
from fiddlehead.rasters.tiff import Tiff
from fiddlehead.scenes import scene
from fiddlehead.search import Search

rasterio = pytest.importorskip("rasterio")
pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

# Half a metre a pixel, north up, on the central meridian of UTM zone 33, which is 15° east.
UTM = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 5_000_000)}


def write_tiff(path, pixels, **profile):
    bands = np.atleast_3d(pixels).transpose(2, 0, 1)
    shape = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    with rasterio.open(path, "w", driver="GTiff", dtype=pixels.dtype, tiled=True, **shape, **profile) as dataset:
        dataset.write(bands)
    return path


@pytest.fixture(scope="module")
def survey():
    return scene(7, size=(1500, 1300), count=90, parts=("key", "bracket")).image


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(windows, "CORE", 400)
    for module in (header, find):
        monkeypatch.setattr(module, "WHOLE_PIXELS", 1_000_000)


def assert_same(found, expected):
    found, expected = (one[np.argsort(one.boxes[:, 0])] for one in (found, expected))
    assert found.corners == pytest.approx(expected.corners, abs=0.001)
    for field in ("scores", "labels", "truncated"):
        assert getattr(found, field).tolist() == getattr(expected, field).tolist()


class Jittery:
    """Knows where the objects are, and rounds their centres differently in each window."""

    def __init__(self, centres):
        self.boxes = np.array([[x, y, 8, 8, 0] for x, y in centres], float).reshape(-1, 5)

    def reach(self, search):
        return 20

    def alignment(self, search):
        return 32

    def seen_from(self, window, number):
        boxes = self.boxes.copy()
        boxes[:, :2] += 0.45 * (-1) ** number
        return window.search.narrow(fh.Detections(boxes=boxes))


@given(st.sets(st.tuples(*[st.sampled_from([-5, 2000, 4114, 4124, 4134, 8220, 9005])] * 2)), st.floats(-2, 2))
def test_an_object_on_a_seam_is_reported_once(centres, shift):
    model = Jittery((x + shift, y - shift) for x, y in centres)
    parts = windows.split(model, (9000, 9000), Search(max_size=10))
    found = windows.join(parts, [model.seen_from(window, number) for number, window in enumerate(parts)])
    assert len(parts) == 9 and parts[4].search.region == (4116, 4116, 8228, 8228)
    assert all(edge % 32 == 0 for window in parts for edge in window.bounds[:2])
    assert sorted(map(tuple, (found.boxes[:, :2] - (shift, -shift)).round())) == sorted(centres)


@pytest.mark.parametrize("max_size", [60, 150, 400])
def test_windows_stay_small(parts_model, max_size):
    parts = windows.split(parts_model, (100_000, 100_000), parts_model.search(max_size=max_size))
    assert max(window.pixel_count for window in parts) < (windows.CORE + 6 * max_size) ** 2


@pytest.mark.parametrize("options", [{}, {"region": (350, 200, 1100, 820)}, {"max_count": 7}, {"classes": ["key"]}])
def test_windows_give_the_detections_of_the_whole_image(parts_model, survey, small_windows, tmp_path, options):
    path = write_tiff(tmp_path / "survey.tif", survey)
    options = {"max_size": 80, **options}
    assert len(find.windows_of(parts_model, Tiff(path), parts_model.search(**options))) > 1
    found = parts_model.detect(path, **options)
    assert_same(found, parts_model.detect(survey, **options))
    assert next(fh.detect_all(parts_model, path, **options)).found == found


def test_a_large_tiff_needs_no_options_and_a_region_outside_it_is_empty(parts_model, survey, small_windows, tmp_path):
    path = write_tiff(tmp_path / "survey.tif", survey)
    largest = max(info.sizes[1] for info in parts_model.class_info.values())
    assert_same(parts_model.detect(path), parts_model.detect(survey, max_size=2 * largest))
    assert len(parts_model.detect(path, region=(5000, 5000, 6000, 6000))) == 0


def test_a_tiff_larger_than_memory_is_read_only_where_it_is_searched(parts_model, survey, tmp_path):
    profile = {"width": 300_000, "height": 300_000, "count": 3, "dtype": "uint8", "nodata": 0}
    tiling = {"tiled": True, "blockxsize": 1024, "blockysize": 1024, "sparse_ok": True, "bigtiff": "yes"}
    with rasterio.open(tmp_path / "huge.tif", "w", driver="GTiff", **profile, **tiling) as dataset:
        dataset.write(survey.transpose(2, 0, 1), window=((204_000, 205_300), (204_000, 205_500)))
    tracemalloc.start()
    found = parts_model.detect(tmp_path / "huge.tif", region=(204_000, 204_000, 205_500, 205_300))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    moved = found.replace(boxes=found.boxes - [204_000, 204_000, 0, 0, 0])
    assert fh.evaluate([moved], [fh.Sample(survey, parts_model.detect(survey))]).recall > 0.9
    assert peak < 100e6
    with pytest.raises(SettingError, match="max_size"):
        parts_model.detect(tmp_path / "huge.tif", max_size=50_000)


def test_every_window_of_a_deep_image_has_the_same_brightness(tmp_path):
    pixels = np.full((600, 600), 200, np.uint16)
    pixels[-1, -2:] = 4095, 65535
    tiff = Tiff(write_tiff(tmp_path / "deep.tif", pixels, nodata=65535))
    assert tiff.read((0, 0, 10, 10))[0].max() == round(200 / 4095 * 255)


def test_bands_are_taken_by_their_colours_and_a_palette_is_applied(tmp_path):
    colours = rasterio.enums.ColorInterp
    path = write_tiff(tmp_path / "bands.tif", np.full((8, 8, 4), (1, 2, 3, 4), np.uint8), photometric="minisblack")
    with rasterio.open(path, "r+") as dataset:
        dataset.colorinterp = [colours.blue, colours.green, colours.red, colours.undefined]
    assert Tiff(path).read((0, 0, 8, 8))[0][0, 0].tolist() == [3, 2, 1]
    path = write_tiff(tmp_path / "palette.tif", np.ones((8, 8), np.uint8))
    with rasterio.open(path, "r+") as dataset:
        dataset.write_colormap(1, {0: (0, 0, 0), 1: (9, 8, 7)})
    assert Tiff(path).read((0, 0, 8, 8))[0][0, 0].tolist() == [9, 8, 7]


@pytest.mark.parametrize("marking", ["value", "nan", "alpha", "mask"])
def test_no_data_is_skipped(parts_model, survey, small_windows, tmp_path, monkeypatch, marking):
    valid = np.zeros(survey.shape[:2], bool)
    valid[:, :300] = True
    pixels, profile = {
        "value": (np.where(valid[..., None], survey.astype(np.int16), np.int16(-9999)), {"nodata": -9999}),
        "nan": (np.where(valid[..., None], survey / np.float32(255), np.nan), {"nodata": np.nan}),
        "alpha": (np.dstack([survey, np.uint8(255) * valid]), {"alpha": "yes", "photometric": "rgb"}),
        "mask": (survey, {}),
    }[marking]
    path = write_tiff(tmp_path / "strip.tif", pixels, **profile, **UTM)
    if marking == "mask":
        with rasterio.open(path, "r+") as dataset:
            dataset.write_mask(valid)
    searched, search = [], windows.Window.find
    monkeypatch.setattr(windows.Window, "find", lambda window, *rest: searched.append(window) or search(window, *rest))

    found = parts_model.detect(path, max_size=80)
    assert found.boxes[:, 0].max() < 320 and max(window.bounds[0] for window in searched) < 300
    assert_same(found[found.boxes[:, 0] < 150], parts_model.detect(survey, max_size=80, region=(-99, -99, 150, 1400)))


def test_a_cut_tiff_is_named(parts_model, survey, tmp_path):
    content = write_tiff(tmp_path / "cut.tif", survey, **UTM).read_bytes()
    (tmp_path / "cut.tif").write_bytes(content[: len(content) // 2])
    with pytest.raises(ImageError, match=r"cut\.tif"):
        parts_model.detect(tmp_path / "cut.tif")


@pytest.mark.parametrize(
    ("crs", "transform", "heading", "bearing"),
    [
        (*UTM.values(), 0, 0),
        (*UTM.values(), 135, 135),
        # South up, so the image is the map's mirror.
        ("EPSG:32633", rasterio.Affine(0.5, 0, 500_000, 0, 0.5, 5_000_000), 30, 150),
        # The image's top faces east.
        ("EPSG:32633", rasterio.Affine(0, -0.5, 500_000, -0.5, 0, 5_000_000), 10, 100),
        # At 18° east and 60° north, grid north lies 3° × sin 60° east of true north.
        ("EPSG:32633", rasterio.Affine(0.5, 0, 667_295, 0, -0.5, 6_655_205), 0, 2.6),
        # A degree east is 55,800 m long at 60° north, and a degree north 111,412 m.
        ("EPSG:4326", rasterio.Affine(1e-5, 0, 10, 0, -1e-5, 60), 45, 26.6),
        # The antimeridian runs through the box.
        ("EPSG:3832", rasterio.Affine(0.5, 0, 3_339_582, 0, -0.5, 0), 90, 90),
    ],
)
def test_bearings_are_from_true_north_and_rings_run_anticlockwise(tmp_path, crs, transform, heading, bearing):
    path = write_tiff(tmp_path / "map.tif", np.zeros((16, 16), np.uint8), crs=crs, transform=transform)
    [feature] = Georeference.of(path).features(fh.Detections(boxes=[5, 5, 20, 40, heading]))
    assert feature["properties"]["bearing"] == pytest.approx(bearing, abs=0.03)
    [ring] = np.array(feature["geometry"]["coordinates"])
    x, y = (ring - ring[0]).T
    assert np.array_equal(ring[0], ring[-1]) and np.ptp(x) < 0.001 and (x[:-1] * y[1:] - x[1:] * y[:-1]).sum() > 0


def test_the_command_writes_geojson_and_draws(parts_model, survey, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parts_model.save("parts.model")
    for name, profile in (("a.tif", UTM), ("b.tif", {}), ("c.tif", UTM)):
        write_tiff(name, survey[:400, :500], **profile)
    assert main(["detect", "parts.model", "*.tif", "-o", "parts.geojson", "--draw", "drawn"]) == 1
    assert "b.tif: is not georeferenced" in capsys.readouterr().err
    assert sorted(path.name for path in (tmp_path / "drawn").iterdir()) == ["a.tif.png", "c.tif.png"]

    found = parts_model.detect(survey[:400, :500])
    features = json.loads((tmp_path / "parts.geojson").read_text())["features"]
    assert len(features) == 2 * len(found) > 0
    for feature, (x, y, width, height, _) in zip(features, found.boxes, strict=False):
        properties = feature["properties"]
        # Northing 5,000,000 is at 45.153477°, where a degree is 78,636 m east and 111,135 m north.
        east, north = (properties["longitude"] - 15) * 78_636, (properties["latitude"] - 45.153477) * 111_135
        # On its meridian, UTM's grid is 0.04% small.
        measured = np.array([east, -north, properties["width_m"], properties["length_m"]]) * 0.9996
        assert measured == pytest.approx(np.array([x, y, width, height]) / 2, abs=0.05)
