import csv
import io
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import fiddlehead as fh
from fiddlehead.datasets.writing import FORMATS, format_for, open_writer

SUFFIXES = {"coco": ".json", "cvat": ".xml", "csv": ".csv", "jsonl": ".jsonl"}
FOUND = fh.Detections(boxes=[60, 50, 40, 20, 30], labels="bolt", scores=0.9)
NAMES = st.sampled_from(
    ["=1+1", "'=x", "'a", "size 2", "0", "007", 'a,"b";<c>&amp;', "螺丝", "#1", "no", "-"]
) | st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=8)
BOX = st.tuples(
    st.floats(0, 200),
    st.floats(0, 100),
    st.floats(2, 150),
    st.floats(2, 150),
    st.floats(0, 360) | st.sampled_from([0, 90, 180, 270]),
)
OBJECTS = st.lists(st.tuples(BOX, NAMES, st.floats(0, 1), st.booleans(), st.booleans()), min_size=1, max_size=4)


def output(folder, format):
    return folder / ("labels" + SUFFIXES.get(format, ""))


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=30)
@given(objects=OBJECTS)
def test_what_is_written_reads_back_the_same(format, objects, tmp_path_factory):
    root = tmp_path_factory.mktemp("written")
    boxes, labels, scores, mirrored, difficult = zip(*objects, strict=True)
    found = fh.Detections(boxes=boxes, labels=labels, scores=scores, mirrored=mirrored, difficult=difficult)
    written = {"a/=1 é.png": found, "b/=1 é.png": found[:1], "empty.png": found[:0]}
    with open_writer(format, output(root, format), classes=sorted(set(labels))) as writer:
        for name, detections in written.items():
            (image := root / "images" / name).parent.mkdir(parents=True, exist_ok=True)
            Image.new("L", (200, 100)).save(image)
            writer.write(image, (200, 100), detections, name)
    data = fh.load_dataset(output(root, format))
    assert len(data) == (2 if format == "csv" else 3)
    for sample, (name, detections) in zip(data, written.items(), strict=False):
        assert sample.path == root / "images" / name
        assert sample.objects.labels.tolist() == detections.labels.tolist()
        np.testing.assert_allclose(sample.objects.corners, detections.corners, atol=0.005)
        if format != "yolo-obb":
            assert sample.objects.difficult.tolist() == detections.difficult.tolist()
        if format not in ("yolo-obb", "dota"):
            assert sample.objects.mirrored.tolist() == detections.mirrored.tolist()
            np.testing.assert_allclose(sample.objects.scores, detections.scores, atol=1e-6)


def write(format, out, found=FOUND, image="a.png", **options):
    with open_writer(format, out, classes=sorted(set(found.labels.tolist())), **options) as writer:
        writer.write(image, (200, 100), found)


@pytest.mark.parametrize("format", FORMATS)
def test_labels_are_not_overwritten_unasked(format, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    moved = FOUND.replace(boxes=FOUND.boxes + 1)
    write(format, output(tmp_path, format))
    before = contents()
    with pytest.raises(fh.FiddleheadError, match="overwrite"):
        write(format, output(tmp_path, format), moved)
    assert contents() == before
    write(format, output(tmp_path, format), moved, overwrite=True)
    assert contents() != before and contents().keys() == before.keys()


def test_clashes_are_found_before_anything_is_written(tmp_path):
    (tmp_path / "old.txt").write_text("mine")
    with open_writer("yolo-obb", tmp_path, classes=["bolt"]) as writer:
        with pytest.raises(fh.FiddleheadError, match=r"(?s)a\.png and A\.jpg.*classes\.png.*old\.txt"):
            writer.check(["a.png", "A.jpg", "classes.png", "old.png"])
        with pytest.raises(fh.FiddleheadError, match="outside"):
            writer.check(["../a.png"])
    assert [path.name for path in tmp_path.iterdir()] == ["old.txt"]


def test_yolo_keeps_the_numbers_of_the_dataset_that_it_writes_into(tree):
    root = tree({"data.yaml": "names: [nut, bolt]", "images/a.png": None})
    write("yolo-obb", root / "labels")
    assert (root / "labels" / "a.txt").read_text().startswith("1 ")
    assert fh.load_dataset(root).classes == ["bolt"]


def test_yolo_never_renumbers_existing_labels(tree):
    root = tree({"classes.txt": "nut\n", "b.txt": "0 .5 .5 .2 .2", "a.png": None, "b.png": None})
    with pytest.raises(fh.FiddleheadError, match="lacks the class bolt"):
        write("yolo-obb", root)
    write("yolo-obb", root, overwrite=True)
    assert [sample.objects.labels[0] for sample in fh.load_dataset(root)] == ["bolt", "nut"]


@pytest.mark.parametrize("format", SUFFIXES)
def test_an_interrupted_run_leaves_a_valid_file(format, tree):
    root = tree({"a.png": None})
    out = output(root, format)
    for images in ([root / "a.png"], []):
        with pytest.raises(KeyboardInterrupt), open_writer(format, out, classes=["bolt"], overwrite=True) as writer:
            for image in images:
                writer.write(image, (200, 100), FOUND)
            raise KeyboardInterrupt
        assert len(fh.load_dataset(out)[0].objects) == 1
    assert len(list(root.iterdir())) == 2
    assert format_for(out) == format


def test_names_stay_text():
    found = FOUND.replace(labels='=SUM(1)"><box/>')
    write("csv", table := io.StringIO(), found, "@a.png")
    [row] = csv.DictReader(io.StringIO(table.getvalue()))
    assert (row["image"], row["label"], row["angle"]) == ("'@a.png", "'=SUM(1)\"><box/>", "30.0")
    write("cvat", xml := io.StringIO(), found)
    [box] = ElementTree.fromstring(xml.getvalue()).iter("box")
    assert box.get("label") == found.labels[0]
    assert [float(box.get(key)) for key in ("xtl", "ytl", "xbr", "ybr", "rotation")] == [40, 40, 80, 60, 30]


def test_a_coco_box_holds_the_turned_one():
    write("coco", text := io.StringIO(), FOUND.replace(boxes=[60, 50, 40, 20, 90]))
    [annotation] = json.loads(text.getvalue())["annotations"]
    assert annotation["bbox"] == [50, 30, 20, 40]
    assert annotation["segmentation"] == [[70, 30, 70, 70, 50, 70, 50, 30]]


@pytest.mark.parametrize(("format", "name"), [("dota", "a\nb"), ("yolo-obb", "a\nb"), ("cvat", "a\x01")])
def test_a_class_name_that_the_format_cannot_hold_is_refused(format, name, tmp_path):
    with pytest.raises(fh.FiddleheadError, match="another format"):
        open_writer(format, output(tmp_path, format), classes=[name])
    assert not list(tmp_path.iterdir())


def test_frames_get_files_of_their_own(tmp_path):
    with open_writer("dota", tmp_path, classes=["bolt"]) as writer:
        for frame in (0, 12):
            writer.write("clip.mp4", (200, 100), FOUND, frame=frame)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clip_000000.txt", "clip_000012.txt"]
