"""`fiddlehead detect`."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import fiddlehead as fh
from fiddlehead.batch.video import read_frames
from fiddlehead.cli import main


@pytest.fixture
def detect(parts_model, photos, tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds `parts.model` and `photos/`, and gives its status and output."""
    parts_model.save(tmp_path / "parts.model")
    shutil.copytree(photos, tmp_path / "photos")
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main(["detect", "parts.model", *map(str, arguments)]), *capsys.readouterr())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_table_has_a_row_for_each_object(detect, parts_model):
    status, out, err = detect("photos/0.png")
    found = parts_model.detect("photos/0.png")
    header, *rows = (line.split() for line in out.splitlines())
    assert (status, err) == (0, "")
    assert header == ["image", "label", "score", "cx", "cy", "width", "height", "angle"]
    assert [row[1] for row in rows] == found.labels.tolist() != []
    np.testing.assert_allclose(np.array([row[3:8] for row in rows], float), found.boxes, atol=0.051)


def test_every_option_reaches_the_search(detect, parts_model):
    flags = "--min-score key=0 --min-size 40 --max-size 90 --angles -120 120 --region 0 0 400 300 --classes key"
    _, out, _ = detect("photos/0.png", "--format", "jsonl", *flags.split(), "--max-count", 2, "--threads", 1)
    options = {"min_size": 40, "max_size": 90, "angles": (-120, 120), "region": (0, 0, 400, 300), "classes": ["key"]}
    found = parts_model.detect("photos/0.png", min_score={"key": 0}, max_count=2, **options)
    assert len(found)
    np.testing.assert_allclose([one["box"] for one in json.loads(out)["objects"]], found.boxes, atol=1e-3)


@pytest.mark.parametrize(
    "flags",
    ["-o out.json", "-o out.xml", "-o out.csv", "-o out.jsonl"]
    + [f"-o out --format {name}" for name in ("dota", "yolo-obb", "labelme")],
)
def test_what_is_written_reads_back_and_is_not_overwritten_unasked(detect, parts_model, tmp_path, flags):
    assert detect("photos", *flags.split()) == (0, "", "")
    samples = fh.load_dataset(flags.split()[1], images="photos")
    assert len(samples) == 3
    for sample in samples:
        np.testing.assert_allclose(sample.objects.corners, parts_model.detect(sample.path).corners, atol=0.1)

    before = contents(tmp_path)
    status, _, err = detect("photos", *flags.split(), "--max-count", 1)
    assert status == 1 and "--overwrite" in err and contents(tmp_path) == before
    assert detect("photos", *flags.split(), "--max-count", 1, "--overwrite")[0] == 0
    assert contents(tmp_path) != before


@pytest.mark.parametrize(
    "flags", ["--draw photos", "--draw link", "-o photos/1.png --format csv", "-o parts.model --format table"]
)
def test_inputs_are_never_overwritten(detect, tmp_path, flags):
    (tmp_path / "link").symlink_to("photos")
    before = contents(tmp_path)
    status, out, err = detect("photos", *flags.split(), "--overwrite")
    assert (status, out) == (1, "") and "inputs" in err and contents(tmp_path) == before


def test_an_unreadable_image_is_reported_and_the_rest_are_searched(detect, tmp_path):
    (tmp_path / "photos" / "1.png").write_text("not an image")
    status, out, err = detect("photos", "absent.png", "--format", "jsonl")
    assert status == 1 and "1.png" in err and "absent.png" in err
    assert [json.loads(line)["image"][-5:] for line in out.splitlines()] == ["0.png", "2.png"]


def test_a_run_that_searches_nothing_keeps_the_earlier_output(detect, tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    assert detect("absent", "-o", "out.csv", "--overwrite")[0] == 1
    assert (tmp_path / "out.csv").read_text() == "earlier"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--format jsnl", "jsonl"),
        ("-o results", "--format"),
        ("--format dota", "-o"),
        ("-o absent/out.csv", "absent"),
        ("--draw parts.model", "parts.model"),
        ("--classes bolt -o out --format dota", "bolt"),
        ("--format geojson", "GeoTIFF"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(detect, tmp_path, flags, cause):
    status, out, err = detect("photos", *flags.split())
    assert (status, out) == (1, "") and cause in err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["parts.model", "photos"]


def test_pictures_keep_their_folders_and_show_the_detections(detect, tmp_path):
    (tmp_path / "photos" / "inner").mkdir()
    Image.open("photos/0.png").save("photos/inner/0.bmp")
    assert detect("photos", "--draw", "drawn")[0] == 0
    original, drawn, inner = (
        np.asarray(Image.open(p)) for p in ("photos/0.png", "drawn/0.png", "drawn/inner/0.bmp.png")
    )
    assert 0.005 < (original != drawn).any(axis=2).mean() < 0.2
    assert np.array_equal(drawn, inner)
    assert "--overwrite" in detect("photos", "--draw", "drawn")[2]


def test_a_video_gives_numbered_frames_and_an_annotated_video(detect, clip, tmp_path):
    status, out, _ = detect(clip, "photos/0.png", "--draw", "drawn", "--format", "jsonl")
    assert status == 0 and [json.loads(line).get("frame") for line in out.splitlines()] == [0, 1, 2, None]
    frames = list(read_frames(tmp_path / "drawn" / "clip.mkv.mp4"))
    assert [frame.seconds for frame in frames] == pytest.approx([0, 2, 4])
    drawn, plain = (np.asarray(Image.open(path), float) for path in ("drawn/0.png", "photos/0.png"))
    ink = (drawn != plain).any(axis=2)
    assert np.abs(frames[0].pixels - drawn)[ink].mean() < np.abs(frames[0].pixels - plain)[ink].mean() / 2


def test_a_missing_extra_is_named_with_its_command(detect, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "av", None)
    (tmp_path / "clip.mp4").touch()
    assert 'pip install ".[video]"' in detect("clip.mp4")[2]


def test_one_image_loads_no_heavy_library(detect):
    script = "import sys; from fiddlehead.cli import main; main(); print(*sys.modules, file=sys.stderr)"
    command = [sys.executable, "-c", script, "detect", "parts.model", "photos/0.png"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "fiddlehead.batch" in loaded
    assert not {"av", "cv2", "dask", "rasterio", "rich", "sklearn", "yaml", "PIL.ImageDraw"}.intersection(loaded)
