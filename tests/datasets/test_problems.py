"""Bad labels get one error that names each file, line and cause."""

import json
import os
import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import fiddlehead as fh
from fiddlehead.datasets import check_images, documents

GOOD = "10 10 30 10 30 30 10 30 x 0"


def error_of(path, **options):
    with pytest.raises(fh.FiddleheadError) as caught:
        fh.load_dataset(path, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        (GOOD, "10 10 30 10 30 30 x 0", "8 values"),
        (GOOD, "10 10 30 10 30", "5 values"),
        (GOOD, "10 10 30 10 30 30 10 x 0", "'x' is not a number"),
        (GOOD, "10,5 10 30 10 30 30 10 30 x 0", "write decimals with a point"),
        (GOOD, "nan 10 30 10 30 30 10 30 x 0", "NaN"),
        (GOOD, "10 10 1e999 10 30 30 10 30 x 0", "infinite"),
        (GOOD, "10 10 30 10 10 30 30 30 x 0", "sides cross"),
        (GOOD, "10 10 10 10 10 10 10 10 x 0", "no area"),
        (GOOD, "910 10 930 10 930 30 910 30 x 0", "outside the 200×100 image"),
        (GOOD, f"{GOOD} {GOOD}", "line break"),
        (GOOD, "10 10 30 10 30 30 10 30 x 0.93", "difficult is 0 or 1"),
        (GOOD, f"10 10 30 10 30 30 10 30 {'x' * 300} 0", "limit of 200"),
        ("0 .5 .5 .2 .2", "0 .5 .5 .2 .2 .1 .1", "7 values, but a YOLO row has 5"),
        ("0 .5 .5 .2 .2", "0 .5 .5 .2 .2 0.78", "6 values"),
        ("0 .5 .5 .2 .2", "0 0,5 0,5 0,2 0,2", "write decimals with a point"),
        ("0 .5 .5 .2 .2", "0 50 50 20 20", "not a fraction"),
        ("0 .5 .5 .2 .2", "4 .5 .5 .2 .2", "no class 4"),
        ("0 .5 .5 .2 .2", ".5 .5 .2 .2 0", "no class number"),
        ("0 .5 .5 .2 .2", "0 .5 .5 0 .2", "no area"),
    ],
)
def test_a_broken_row(good, bad, cause, tree):
    files = {"a.png": None, "b.png": None, "classes.txt": "x"}
    message = error_of(tree(files | {"a.txt": f"{good}\n\n{bad}\n{good}", "b.txt": f"\n{bad}"}))
    first, second = message.split("\n")[1:]
    assert "a.txt, line 3: " in first and "b.txt, line 2: " in second
    assert cause in first and cause in second


@pytest.mark.parametrize(
    ("name", "old", "new", "marker", "cause"),
    [
        ("rolabelimg", "0.523599", "30", "<object>", "in radians"),
        ("rolabelimg", "<cx>60</cx>", "", "<object>", "needs <cx>"),
        ("rolabelimg", "<difficult/>", "<angle>12</angle>", "<object><name>nut", "<angle> are unknown"),
        ("rolabelimg", "<name>nut</name>", "<name/>", "<object><name/>", "no class name"),
        ("rolabelimg", "</part>", "</prat>", "</prat>", "not valid XML"),
        ("dlib", "0.523599", "30", "<box", "in radians"),
        ("cvat", 'xtl="140"', 'xtl="140,5"', '<box label="nut"', "with a point"),
        ("cvat", 'xtl="140"', "", '<box label="nut"', "'xtl' is missing"),
        ("cvat", 'width="200"', 'width="400"', "<image", "an image of 400×100"),
        ("coco from cvat", '"category_id": 7', '"category_id": 8', '{\n   "id": 1', "no category 8"),
        ("coco from cvat", "140,", "140, 0.3,", '{\n   "id": 2', "4 values, not 5"),
        ("coco from cvat", '"id": 2,', '"id": 2, "angle": 12,', '{\n   "id": 2', "'angle' is unknown"),
        ("coco from cvat", '"id": 2,', '"id": 2,,', '"id": 2', "not valid JSON"),
        ("labelme", '"nut"', "null", '{\n   "label": null', "no class name"),
        ("label studio", '"x": 70', '"x": null', '{\n      "id": "r1"', "not of the kind"),
        ("csv", "150,30", "150,5,30", "scene.png,nut", "8 values"),
    ],
)
def test_a_broken_element(name, old, new, marker, cause, tree, scene):
    files = scene(name)
    label_file = next(iter(files))
    text = files[label_file].decode().replace(old, new)
    line = text[: text.index(marker)].count("\n") + 1
    message = error_of(tree(files | {label_file: text}))
    assert f"{os.path.normpath(label_file)}, line {line}" in message and cause in message


def test_all_problems_come_at_once(tree):
    files = {f"{name}.png": None for name in "abc"} | {"d.png": b"not an image", "d.txt": f"{GOOD}\n1 2 3"}
    message = error_of(
        tree(files | {"a.txt": f"{GOOD}\nx\ny", "b.txt": GOOD.encode("utf-16"), "c.txt": "0 .5 .5 .2 .2"})
    )
    for place in ("a.txt, line 2", "a.txt, line 3", "b.txt, line 1: is not UTF-8", "c.txt", "d.png", "d.txt, line 2"):
        assert place in message


def test_images_that_fail_only_when_decoded_are_listed_together(tree):
    noise = np.random.default_rng(0).integers(0, 255, (100, 200), np.uint8)
    root = tree({"pos/a.png": noise, "pos/b.jpg": noise, "pos/c.jpg": noise})
    for path in (root / "pos/a.png", root / "pos/b.jpg"):
        path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(fh.FiddleheadError, match=r"(?s)2 problems.*a\.png.*b\.jpg"):
        check_images(fh.load_dataset(root))
    assert "b.jpg: cannot be read" in error_of(tree({"pos/b.txt": f"{GOOD}\nx"}))


def listing(*names):
    return {"categories": [], "images": [{"id": name, "file_name": name} for name in names]}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.png": None}, "holds 1 image but no labels"),
        ({"a.txt": GOOD}, r"a\.txt: the image .* was not found"),
        ({"a.png": None, "all.json": listing("a.png", "b.png")}, r"the image b\.png was not found"),
        ({"a.png": None, "1.json": listing("a.png"), "2.json": listing("a.png")}, r"labelled in .*1\.json too"),
        ({"a.png": None, "a.jpg": None, "a.txt": GOOD}, "could be for any of the images"),
        ({"a.png": None, "a.txt": "a photo of a cat"}, "neither a DOTA row"),
        ({"a.png": None, "a.txt": "0,5,0,5,0,2,0,2"}, "neither a DOTA row"),
        ({"a.png": None, "a.txt": ".1 .1 .3 .1 .3 .3 .1 .3 x 0"}, "pixels, not fractions"),
        ({"a.png": None, "a.txt": "0 .5 .5 .2 .2", "data.yaml": "nc: 2\nnames: [x y]"}, "there are 1 names"),
        ({"a.png": None, "a.csv": "image,label,cx,cy,width,height"}, "lacks angle"),
        ({"trueLocations.txt": "", "TestImages/test-0.pgm": None}, "is empty"),
        ({"a.jsonl": f'{{"image": "{"a" * 300}.png", "objects": []}}'}, "was not found"),
        ({"a.png": None, "a.json": {"boxes": []}}, "not a label file in a known format"),
        ({"images/a.png": None, "masks/a.png": np.ones((9, 9), np.uint8)}, "9×9"),
    ],
)
def test_a_dataset_that_cannot_be_used(files, cause, tree):
    with pytest.raises(fh.FiddleheadError, match=cause):
        fh.load_dataset(tree(files))


def test_a_path_that_is_no_dataset(tree):
    root = tree({"a.zip": b"PK"})
    assert "no such file" in error_of(root / "b")
    assert "unpack it" in error_of(root / "a.zip")
    assert "no format 'tfrecord'" in error_of(root, format="tfrecord")


LAUGHS = '<!DOCTYPE a [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]><annotation><filename>&b;</filename></annotation>'


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xml", LAUGHS, "entities"),
        ("a.xml", LAUGHS.encode("utf-16-le"), "is not UTF-8"),
        ("a.xml", "<annotation>" + "<a>" * 10**6, "nested deeper"),
        ("a.json", "[" * 10**6, "nested deeper"),
        ("a.json", "[" + "1" * 10**5 + "]", "not valid JSON"),
        ("data.yaml", "names: " + "[" * 10**5, "nest"),
        ("data.yaml", "names: !!python/object/apply:os.getcwd []", "tags are not allowed"),
        ("data.yaml", "a: &a [x, x]\nb: &b [*a, *a]\nnames: [*b, *b]", "must list the class names"),
        ("data.yaml", "names: [x]\n" + "#" * 10**6, "larger than the limit"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_limits(name, content, cause, tree):
    root = tree({"a.png": None, name: content} | ({"a.txt": "0 .5 .5 .2 .2"} if name == "data.yaml" else {}))
    tracemalloc.start()
    try:
        assert cause in error_of(root)
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def nested(kind, levels):
    """A dataset whose label file has one branch of that many levels, which closes before the file ends."""
    lists = "[" * (levels - 1) + "]" * (levels - 1)
    decoy = json.dumps(['\\"' + "[{" * 20_000, "\\", "]" * 200])
    return {
        "json": {"a.json": f'{{"decoy": {decoy}, "deep": {lists}, "shapes": []}}'},
        "jsonl": {"a.jsonl": f'{{"image": "a.png", "deep": {lists}, "objects": []}}'},
        "xml": {"a.xml": f"<annotation>{'<a>' * (levels - 1)}{'</a>' * (levels - 1)}<b/></annotation>"},
        "yaml": {"a.txt": "0 .5 .5 .2 .2", "data.yaml": f"deep: {lists}\nnames: [x]"},
    }[kind] | {"a.png": None}


@pytest.mark.parametrize("kind", ["json", "jsonl", "xml", "yaml"])
def test_nesting_is_limited_to_exactly_100_levels(kind, tree):
    assert len(fh.load_dataset(tree(nested(kind, 100), "allowed"))) == 1
    assert "nested deeper than the limit of 100 levels" in error_of(tree(nested(kind, 101), "refused"))


@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("latin-1", 2)])
@pytest.mark.parametrize(
    ("name", "text"), [("a.json", '{"shapes": [],\n"é": 0}'), ("a.xml", "<annotation>\né</annotation>")]
)
def test_only_utf_8_is_read(name, text, encoding, line, tree):
    assert f"{name}, line {line}: is not UTF-8" in error_of(tree({"a.png": None, name: text.encode(encoding)}))


def test_a_label_file_over_the_limit_is_not_read(tree):
    root = tree({"a.png": None, "a.txt": GOOD})
    os.truncate(root / "a.txt", documents.MAX_BYTES + 1)
    assert "larger than the limit" in error_of(root)


PIECES = ["", "-", "0", "9" * 30, "1e308", "NaN", "null", "[]", "{}", '""', "true", "\n", "\0", "<", "..", "\\ud800"]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(place=st.floats(0, 1), length=st.integers(0, 4), piece=st.sampled_from(PIECES))
def test_a_damaged_file_loads_or_is_refused(example, tree, place, length, piece):
    label_file, content = next(iter(example[1].items()))
    start = int(place * len(content))
    root = tree(example[1] | {label_file: content[:start] + piece.encode() + content[start + length :]})
    try:
        data = fh.load_dataset(root)
    except fh.FiddleheadError as error:
        assert str(root) in str(error)
    else:
        assert all((sample.objects.sizes > 0).all() for sample in data)
