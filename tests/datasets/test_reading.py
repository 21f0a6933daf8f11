"""Every format gives the same objects, however its files were saved."""

import base64
import io
import json
import pickle
import re
import unicodedata

import numpy as np
import pytest
from PIL import Image

import fiddlehead as fh

SQUARE = "10 10 30 10 30 30 10 30"


def test_a_folder_is_recognised(example, tree, is_the_scene):
    format, files = example
    data = fh.load_dataset(tree(files))
    assert is_the_scene(data)
    assert (data.format, data.classes, data[0].size) == (format, ["bolt", "nut"], (200, 100))


def test_the_label_file_or_its_folder_serves_too(example, tree, is_the_scene, monkeypatch):
    label_file = tree(example[1]) / next(iter(example[1]))
    assert is_the_scene(fh.load_dataset(label_file))
    assert is_the_scene(fh.load_dataset(label_file.parent))
    monkeypatch.chdir(label_file.parent)
    assert is_the_scene(fh.load_dataset(label_file.name))
    assert is_the_scene(fh.load_dataset("."))


SAVED_AS = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: text.replace("\n", "\n \n\n"),
    "no last newline": str.rstrip,
    "extra spaces": lambda text: re.sub(r"(?<=\d) (?=\w)", " \t ", text).replace("\n", " \n"),
    "exponents": lambda text: re.sub(r"(?<![\w.\"])\d+\.\d{2,}", lambda number: f"{float(number[0]):E}", text),
}


@pytest.mark.parametrize("change", SAVED_AS)
def test_text_as_it_is_really_saved(example, change, tree, is_the_scene):
    files = {
        name: content and SAVED_AS[change](content if isinstance(content, str) else content.decode())
        for name, content in example[1].items()
    }
    assert is_the_scene(fh.load_dataset(tree(files)))


def test_upper_case_suffixes_and_litter(example, tree, is_the_scene):
    files = {re.sub(r"\.\w+$", lambda suffix: suffix[0].upper(), name): one for name, one in example[1].items()}
    for name in list(files):
        folder, _, last = f"./{name}".rpartition("/")
        files |= {f"{folder}/{litter}": b"\0\5\xff" for litter in (".DS_Store", "Thumbs.db", f"._{last}")}
    files |= {"README.txt": b"Caf\xe9 parts\n", "notes.json": {"by": "me"}, "__MACOSX/scene.txt": b"\0"}
    data = fh.load_dataset(tree(files))
    assert is_the_scene(data)
    assert not any("left out" in note for note in data.notes)


def test_spaces_and_any_script_in_names(example, tree, is_the_scene):
    def renamed(text, form="NFC"):
        return text.replace("scene", unicodedata.normalize(form, "vue é 1.2 场景")).replace("bolt", "большой болт")

    files = {
        renamed(name, "NFD"): content and renamed(content if isinstance(content, str) else content.decode())
        for name, content in example[1].items()
    }
    assert is_the_scene(fh.load_dataset(tree(files, "мои [детали]")), ["большой болт", "nut"])


@pytest.mark.parametrize("declared", ["ISO-8859-1", "GB2312"])
def test_xml_is_utf_8_whatever_it_declares(declared, tree):
    box = "<box left='5' top='5' width='9' height='9'><label>clé</label></box>"
    xml = f"<?xml version='1.0' encoding='{declared}'?>"
    xml += f"<dataset><images><image file='a.png'>{box}</image></images></dataset>"
    assert fh.load_dataset(tree({"a.png": None, "a.xml": xml})).classes == ["clé"]


def test_samples_pickle(example, tree, is_the_scene):
    assert is_the_scene(pickle.loads(pickle.dumps(fh.load_dataset(tree(example[1])))))


@pytest.mark.parametrize(
    ("row", "box"),
    [
        ("10 10 50 10 50 30 10 30", [30, 20, 40, 20, 0]),
        ("10 10 10 30 50 30 50 10", [30, 20, 40, 20, 0]),
        ("50 10 50 30 10 30 10 10", [30, 20, 20, 40, 90]),
        ("50 30 10 30 10 10 50 10", [30, 20, 40, 20, 180]),
        ("-30 -10 10 -10 10 10 -30 10", [-10, 0, 40, 20, 0]),
    ],
)
def test_the_first_corner_is_the_top_left_either_way_round(row, box, tree):
    data = fh.load_dataset(tree({"a.png": None, "a.txt": f"{row} 7 1"}))
    np.testing.assert_allclose(data[0].objects.boxes, [box], atol=1e-9)
    assert (data.format, data.classes, data[0].objects.difficult.tolist()) == ("dota", ["7"], [True])


def test_an_image_without_labels_is_background_only_in_yolo(tree):
    yolo = fh.load_dataset(tree({"a.png": None, "b.png": None, "a.txt": "0 .5 .5 .2 .2"}, "yolo"))
    assert [len(sample.objects) for sample in yolo] == [1, 0]
    dota = fh.load_dataset(tree({"a.png": None, "b.png": None, "c.png": None, "a.txt": f"{SQUARE} x", "c.txt": ""}))
    assert [sample.path.name for sample in dota] == ["a.png", "c.png"]
    assert "b.png" in dota.notes[0]


def test_yaml_class_names_stay_text(tree):
    rows = "".join(f"{number} .5 .5 .2 .2\n" for number in range(3))
    data = fh.load_dataset(tree({"a.png": None, "a.txt": rows, "data.yaml": "names: [no, 010, 1.50]"}))
    assert data[0].objects.labels.tolist() == ["no", "010", "1.50"]


def test_yolo_polygons_give_masks_and_upright_boxes(tree):
    rows = "0 .1 .2 .3 .2 .3 .4 .2 .6 .1 .4\n" * 2 + "0 .5 .2 .7 .2 .5 .6\n"
    [sample] = fh.load_dataset(tree({"a.png": None, "a.txt": rows}))
    np.testing.assert_allclose(sample.objects.boxes[1:], [[40, 40, 40, 40, 0], [120, 40, 40, 40, 0]])
    assert np.bincount(sample.mask.ravel())[2:].tolist() == pytest.approx([1200, 800], abs=20)


def coco(*annotations):
    return {
        "a.png": None,
        "a.json": {
            "categories": [{"id": 1, "name": "x"}],
            "images": [{"id": 1, "file_name": "a.png"}],
            "annotations": [{"image_id": 1, "category_id": 1, **one} for one in annotations],
        },
    }


@pytest.mark.parametrize("counts", [[1020, 30, 70, 30, 70, 10, 18770], "lo0n0V200\\O\\Xb0"])
def test_coco_run_lengths_go_down_the_columns(counts, tree):
    [sample] = fh.load_dataset(tree(coco({"segmentation": {"size": [100, 200], "counts": counts}})))
    expected = np.zeros((100, 200))
    expected[20:50, 10:12] = expected[20:30, 12] = 1
    np.testing.assert_array_equal(sample.mask, expected)
    assert sample.objects.boxes.tolist() == [[11.5, 35, 3, 30, 0]]


def test_a_crowd_is_neither_object_nor_background(tree):
    pieces = [[0, 0, 10, 0, 10, 10, 0, 10], [20, 0, 30, 0, 30, 10, 20, 10]]
    [sample] = fh.load_dataset(tree(coco({"bbox": [50, 50, 20, 20], "iscrowd": 1}, {"segmentation": pieces})))
    assert sample.objects.difficult.tolist() == [True, False]
    assert (sample.ignore.sum(), np.bincount(sample.mask.ravel())[1:].tolist()) == (400, [0, 200])


def test_cvat_masks_ellipses_and_lines(tree):
    shapes = (
        '<mask label="m" rle="1, 3, 2" left="10" top="20" width="3" height="2"/>'
        '<ellipse label="e" cx="100" cy="50" rx="30" ry="10" rotation="90"/><polyline label="l" points="1,1;5,5"/>'
    )
    data = fh.load_dataset(
        tree({"a.png": None, "b.xml": f'<annotations><image name="a.png">{shapes}</image></annotations>'})
    )
    assert np.argwhere(data[0].mask == 1).tolist() == [[20, 11], [20, 12], [21, 10]]
    assert data[0].objects.boxes[1].tolist() == [100, 50, 60, 20, 90]
    assert (data[0].mask[25, 100], data[0].mask[50, 125]) == (2, 0)
    assert "polyline" in data.notes[0]


def test_labelme_groups_ignored_regions_and_an_embedded_image(tree):
    def triangle(label, left, group=None):
        return {"label": label, "points": [[left, 0], [left + 20, 0], [left, 20]], "group_id": group}

    image = base64.b64encode((tree({"a.png": None}, "elsewhere") / "a.png").read_bytes()).decode()
    shapes = [triangle("x", 0, 1), triangle("__ignore__", 100), triangle("x", 50), triangle("x", 25, 1)]
    [sample] = fh.load_dataset(tree({"a.json": {"shapes": shapes, "imagePath": "a.png", "imageData": image}}))
    assert sample.objects.boxes.tolist() == [[22.5, 10, 45, 20, 0], [60, 10, 20, 20, 0]]
    assert sample.image.shape == (100, 200)
    assert (sample.mask[2, [2, 27, 52, 102]].tolist(), sample.ignore[2, 102]) == ([1, 1, 2, 0], True)


def test_label_studio_takes_the_ground_truth_and_reads_brushes(tree):
    def stretch(length, value):
        return f"111{length - 1:016b}{value:08b}"

    bits = f"{80000:032b}00111{'1111' * 4}" + stretch(4 * 205, 0) + stretch(12, 255) + stretch(39584, 0) * 2
    brush = {"rle": np.packbits(list(map(int, bits))).tolist(), "brushlabels": ["x"]}
    result = [{"original_width": 200, "original_height": 100, "value": brush}]
    annotations = [{"result": result, "ground_truth": True}, {"result": []}, {"was_cancelled": True}]
    tasks = [{"data": {"image": "a.png"}, "annotations": annotations}, {"data": {"image": "b.png"}, "annotations": []}]
    [sample] = fh.load_dataset(tree({"a.png": None, "b.png": None, "tasks.json": tasks}))
    assert np.argwhere(sample.mask).tolist() == [[1, 5], [1, 6], [1, 7]]


def blobs(first, second, dtype=np.uint8):
    mask = np.zeros((100, 200, *np.shape(first)), dtype)
    mask[10:30, 20:60], mask[50:90, 100:120] = first, second
    return mask


@pytest.mark.parametrize(
    ("files", "labels"),
    [
        ({"images/a.png": None, "masks/a.png": blobs(255, 255)}, ["object"] * 2),
        ({"images/a.png": None, "masks/a.png": blobs(1, 1)}, ["object"] * 2),
        ({"images/a.png": None, "masks/a.jpg": blobs(255, 255)}, ["object"] * 2),
        ({"a.jpg": None, "a_mask.png": blobs(300, 301, np.uint16)}, ["object"] * 2),
        ({"a.jpg": None, "a_mask.png": blobs((0, 0, 0, 255), (0, 0, 0, 255))}, ["object"] * 2),
        ({"PNGImages/a.png": None, "PedMasks/a_mask.png": blobs(1, 2)}, ["object"] * 2),
        ({"images/a.png": None, "masks/a.png": blobs(1, 2), "classes.txt": "background\nx\ny"}, ["x", "y"]),
        ({"images/a.png": None, "masks/x/a.png": blobs(9, 0), "masks/y/a.png": blobs(0, 9)}, ["x", "y"]),
        (
            {
                "JPEGImages/a.jpg": None,
                "SegmentationClass/a.png": blobs((9, 9, 200), (0, 80, 0)),
                "SegmentationObject/a.png": blobs(1, 2),
                "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\nx:9,9,200::\ny:0,80,0::\n",
            },
            ["x", "y"],
        ),
        (
            {
                "a.image.jpg": None,
                "a.mask.0.png": blobs((255, 0, 0), (0, 255, 0)),
                "a.mask.1.png": blobs((0, 0, 0), (255, 0, 0)),
            },
            ["object"] * 2,
        ),
    ],
)
def test_folders_of_masks(files, labels, tree):
    data = fh.load_dataset(tree(files))
    [sample] = data
    assert (data.format, sample.objects.labels.tolist()) == ("masks", labels)
    assert sample.objects.boxes.tolist() == [[40, 20, 40, 20, 0], [110, 70, 20, 40, 0]]
    np.testing.assert_array_equal(sample.mask, blobs(1, 2))


def test_255_beside_class_numbers_is_ignored(tree):
    [sample] = fh.load_dataset(tree({"images/a.png": None, "masks/a.png": blobs(1, 255)}))
    assert len(sample.objects) == 1
    np.testing.assert_array_equal(sample.ignore, blobs(0, 1))


@pytest.mark.parametrize(
    ("positive", "negative", "label"),
    [
        ("pos/a.png", "neg/a.png", "object"),
        ("Positives/nut/a.png", "Negatives/a.png", "nut"),
        ("train/positive/a.png", "train/background/a.png", "object"),
        ("pos-1.png", "neg-1.png", "object"),
    ],
)
def test_folders_of_crops(positive, negative, label, tree):
    data = fh.load_dataset(tree({positive: None, negative: None}))
    assert (data.format, data.classes) == ("crops", [label])
    assert sorted(sample.objects.boxes.tolist() for sample in data) == [[], [[100, 50, 200, 100, 0]]]


def test_a_folder_of_negatives_joins_any_format(tree, scene):
    data = fh.load_dataset(tree(scene("labelme") | {"negatives/sky.png": None}))
    assert [len(sample.objects) for sample in data] == [0, 2]


def test_the_uiuc_layout(tree):
    files = {"TrainImages/pos-0.pgm": None, "TrainImages/neg-0.pgm": None, "trueLocations.txt": "0: (10,-5) (20,90)\n"}
    files |= {"TestImages/test-0.pgm": None, "TestImages_Scale/test-0.pgm": None}
    root = tree(files | {"trueLocations_Scale.txt": "0: (10,20,150)\r\n"})
    assert [len(sample.objects) for sample in fh.load_dataset(root)] == [0, 1]
    test = fh.load_dataset(root, purpose="test")
    assert (test.format, test.split, test[0].objects.boxes[0].tolist()) == ("uiuc", "test", [45, 30, 100, 40, 0])
    for scaled in (fh.load_dataset(root, "test-scale"), fh.load_dataset(root / "TestImages_Scale")):
        assert scaled[0].objects.boxes.tolist() == [[95, 40, 150, 60, 0]]
        assert scaled[0].path.parent.name == "TestImages_Scale"


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("angle", [0, 0.5])
def test_labels_on_stored_pixels_turn_with_them(orientation, angle, tree):
    """The box is bright, and the middle of its top edge brighter."""
    box = fh.Detections(boxes=[60, 40, 30, 50, np.degrees(angle)])
    pixels = np.zeros((100, 200), np.uint8)
    for point, value in (((0, 0), 100), ((0, -0.5), 200)):
        x, y = box.to_image(point, relative=True)[0].round().astype(int)
        pixels[y - 2 : y + 2, x - 2 : x + 2] = value
    image = Image.fromarray(pixels)
    image.getexif()[274] = orientation
    box = f"<box left='45' top='15' width='30' height='50' angle='{angle}'/>"
    xml = f"<dataset><images><image file='a.png'>{box}</image></images></dataset>"
    [sample] = fh.load_dataset(tree({"a.png": image, "a.xml": xml}))
    centre, top = sample.objects.to_image([(0, 0), (0, -0.5)], relative=True)[0].astype(int)
    assert sample.image[centre[1], centre[0]] == 100
    if angle:
        assert sample.image[top[1], top[0]] == 200
    else:
        assert sample.objects.boxes[0, 2:].tolist() == ([50, 30, 0] if orientation >= 5 else [30, 50, 0])


@pytest.mark.parametrize(("size", "centre"), [((100, 200), [20, 10]), ((200, 100), [90, 20])])
def test_the_declared_size_tells_displayed_pixels_from_stored(size, centre, tree):
    image = Image.new("L", (200, 100))
    image.getexif()[274] = 6
    shapes = [{"label": "x", "shape_type": "circle", "points": [[20, 10], [25, 10]]}]
    labels = {"shapes": shapes, "imageWidth": size[0], "imageHeight": size[1]}
    [sample] = fh.load_dataset(tree({"a.jpg": image, "a.json": labels}))
    assert sample.image.shape == sample.mask.shape == (200, 100)
    assert sample.objects.boxes[0, :2].tolist() == centre
    assert sample.mask[centre[1], centre[0]] == 1


@pytest.mark.parametrize("padding", [1500, 3000, 200_000])
def test_a_header_may_be_of_any_length(padding, tree):
    exif = Image.Exif()
    exif[274] = 6
    Image.new("L", (200, 100)).save(file := io.BytesIO(), "JPEG", exif=exif, icc_profile=bytes(padding))
    [sample] = fh.load_dataset(tree({"a.jpg": file.getvalue(), "a.txt": f"{SQUARE} x"}))
    assert sample.size == sample.image.shape[::-1] == (100, 200)


def test_of_two_formats_the_one_with_angles_is_read(tree, scene, is_the_scene):
    root = tree(scene("labelme") | {"scene.txt": "0 .3 .5 .2 .4\n1 .75 .3 .1 .1", "found.csv": scene("csv")["a.csv"]})
    assert is_the_scene(fh.load_dataset(root))
    assert fh.load_dataset(root, format="yolo").classes == ["0", "1"]
    (root / "scene.txt").write_text("0 .3 .5 .2 .4")
    with pytest.raises(fh.FiddleheadError, match=r"scene\.txt: is in the format yolo"):
        fh.load_dataset(root)


def test_images_may_be_elsewhere(tree, is_the_scene, scene):
    labels = tree({"scene.txt": scene("dota")["labelTxt/scene.txt"]})
    assert is_the_scene(fh.load_dataset(labels, images=tree({"scene.png": None}, "photos")))


def test_namesakes_in_different_folders_keep_their_own_labels(tree):
    files = {
        f"{day}/{name}": content
        for day in "xy"
        for name, content in (("img/a.png", None), ("ann/a.txt", f"{SQUARE} {day}"))
    }
    assert [(s.path.parts[-3], s.objects.labels[0]) for s in fh.load_dataset(tree(files))] == [("x", "x"), ("y", "y")]


@pytest.mark.parametrize(
    ("path", "split", "images", "objects"),
    [
        ("planes", None, 46, 401),
        ("screws", "test", 6, 100),
        ("motorbikes", "test-rotated", 190, 204),
        ("uiuc-cars", "train", 1050, 550),
        ("uiuc-cars", "test-scale", 108, 139),
        ("graz02-cars", "test", 177, 250),
        ("label-samples/cvat_xml", None, 1, 3),
        ("label-samples/dota", None, 2, 686),
        ("label-samples/labelme", None, 2, 7),
        ("label-samples/rolabelimg", None, 4, 11),
        ("label-samples/voc", None, 2, 5),
        ("label-samples/yolo", None, 2, 51),
        ("label-samples/yolo_obb/faobb", None, 1, 2),
        ("label-samples/yolo_obb/roboflow", None, 2, 2),
    ],
)
def test_real_datasets(path, split, images, objects, data_folder):
    data = fh.load_dataset(data_folder / path, split)
    assert (len(data), sum(len(sample.objects) for sample in data)) == (images, objects)


def test_real_exports_of_one_image_agree(data_folder, tree):
    samples = data_folder / "label-samples"
    [yolo] = fh.load_dataset(samples / "yolo" / "demo.txt")
    [voc] = fh.load_dataset(samples / "voc" / "demo.xml", images=samples / "yolo")
    coco = json.loads((samples / "coco" / "coco_detection.json").read_text())
    [coco] = fh.load_dataset(tree({"a.json": coco | {"images": coco["images"][:1]}}), images=samples / "yolo")
    for other in (voc, coco):
        np.testing.assert_allclose(other.objects.boxes, yolo.objects.boxes, atol=1)
        assert other.objects.labels.tolist() == yolo.objects.labels.tolist()


def test_keypoints_after_a_yolo_box_are_not_corners(tree):
    files = {"a.png": None, "a.txt": "0 .5 .5 .2 .2 .4 .4 .6 .6", "data.yaml": "names: [x]\nkpt_shape: [2, 2]"}
    assert fh.load_dataset(tree(files))[0].objects.boxes.tolist() == [[100, 50, 40, 20, 0]]


def test_the_folder_of_images_leads_to_its_labels(tree, scene, is_the_scene):
    assert is_the_scene(fh.load_dataset(tree(scene("dota") | {"images/README.txt": "Photos"}) / "images"))


def test_results_and_other_files_in_the_folder_are_not_taken_for_labels(tree, scene, is_the_scene):
    results = json.loads(scene("coco from cvat")["annotations/instances_default.json"])
    results["annotations"][0]["score"] = 0.8
    data = fh.load_dataset(tree(scene("dota") | {"found.json": results, "data.yaml": "stages: !include a"}))
    assert data.format == "dota" and is_the_scene(data)
