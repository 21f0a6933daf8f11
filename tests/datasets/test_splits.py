import pytest

import fiddlehead as fh

ROW = "10 10 30 10 30 30 10 30 x 0"
VOC = "<annotation/>"


def listing(*names):
    return {"categories": [], "images": [{"id": name, "file_name": name} for name in names], "annotations": []}


def pairs(image, label, content, **splits):
    return {
        name.format(split=split, stem=stem): one
        for stem, split in splits.items()
        for name, one in ((image, None), (label, content))
    }


IN_FOLDERS = {"images/train/a.png": None, "images/test/b.png": None}
FLAT = {"images/a.png": None, "images/b.png": None}
YOLO = {"labels/a.txt": "0 .5 .5 .2 .2", "labels/b.txt": "0 .5 .5 .2 .2"}
LAYOUTS = [
    (pairs("{split}/images/{stem}.png", "{split}/labels/{stem}.txt", ROW, a="train", b="test", c="valid"), "test"),
    (pairs("images/{split}/{stem}.png", "labels/{split}/{stem}.txt", ROW, a="train", b="val"), "val"),
    (pairs("{split}_images/{stem}.png", "{split}_labels/{stem}.txt", ROW, a="Train", b="Test"), "test"),
    (pairs("{split}/{stem}.png", "{split}/{stem}.txt", ROW, a="train", b="test", c="test-rotated"), "test"),
    (pairs("{split}/{stem}.png", "{split}/{stem}_mask.png", None, a="train", b="valid"), "valid"),
    (pairs("obj_{split}_data/{stem}.png", "obj_{split}_data/{stem}.txt", ROW, a="train", b="valid"), "valid"),
    ({"train/pos/a.png": None, "test/pos/b.png": None}, "test"),
    (IN_FOLDERS | {"labels/a.txt": ROW, "labels/b.txt": ROW}, "test"),
    (IN_FOLDERS | {"all.json": listing("a.png", "b.png")}, "test"),
    (FLAT | {"ann/instances_train.json": listing("a.png"), "ann/instances_val2017.json": listing("b.png")}, "val2017"),
    (
        FLAT | {"ann/a.xml": VOC, "ann/b.xml": VOC, "ImageSets/Main/train.txt": "a\n", "ImageSets/Main/val.txt": "b"},
        "val",
    ),
    (
        FLAT
        | YOLO
        | {
            "data.yaml": "train: 1.txt\nval: 2.txt\nnames: [x]",
            "1.txt": "./images/a.png",
            "2.txt": "D:\\images\\b.png",
        },
        "val",
    ),
    (
        pairs("{split}/{stem}.png", "{split}/{stem}.txt", "0 .5 .5 .2 .2", a="monday", b="friday")
        | {"data.yaml": "train: [monday]\nval: ../friday\nnames: [x]"},
        "val",
    ),
]


@pytest.mark.parametrize(("files", "held_out"), LAYOUTS)
def test_training_and_testing_take_their_own_split(files, held_out, tree):
    root = tree(files)
    for data, split, stem in (
        (fh.load_dataset(root), "train", "a"),
        (fh.load_dataset(root, purpose="test"), held_out, "b"),
        (fh.load_dataset(root, held_out), held_out, "b"),
        (fh.load_dataset(root, "train", purpose="test"), "train", "a"),
    ):
        assert (data.split, [sample.path.stem for sample in data]) == (split, [stem])


@pytest.mark.parametrize(
    "labels",
    [
        {"all.json": listing("images/train/a.png", "images/test/b.png")},
        {"all.csv": "image,label,cx,cy,width,height,angle\n" + "".join(f"{name},x,9,9,9,9,0\n" for name in IN_FOLDERS)},
    ],
)
def test_the_images_folders_tell_the_splits_from_a_relative_path_too(labels, tree, monkeypatch):
    monkeypatch.chdir(tree(IN_FOLDERS | labels))
    data = fh.load_dataset(".")
    assert (data.split, [sample.path.stem for sample in data]) == ("train", ["a"])


def test_a_yaml_file_is_a_dataset(tree):
    files = pairs("set/images/{split}/{stem}.png", "set/labels/{split}/{stem}.txt", "0 .5 .5 .2 .2", a="train", b="val")
    root = tree(files | {"set.yaml": "path: ../datasets/set\ntrain: images/train\nval: images/val\nnames: [x]"})
    for source in (root / "set.yaml", root / "set"):
        data = fh.load_dataset(source, purpose="test")
        assert (data.split, data.classes, [sample.path.stem for sample in data]) == ("val", ["x"], ["b"])


def test_a_label_never_takes_an_image_from_another_split(tree):
    files = {"train/a.png": None, "train/a.txt": ROW, "train/b.txt": ROW, "test/b.png": None, "test/b.txt": ROW}
    data = fh.load_dataset(tree(files))
    assert [sample.path.stem for sample in data] == ["a"]
    assert "b.txt" in data.notes[0]


def test_names_of_images_do_not_make_splits(tree):
    data = fh.load_dataset(tree(pairs("{stem}.png", "{stem}.txt", ROW, train_1="", test_1="")))
    assert (len(data), data.split) == (2, None)


def test_an_unknown_split_lists_the_real_ones(tree):
    root = tree(LAYOUTS[0][0])
    assert fh.load_dataset(root, "val").split == "valid"
    assert len(fh.load_dataset(root / "train", "train")) == 1
    with pytest.raises(fh.FiddleheadError, match="no split 'dev': its splits are test, train, valid"):
        fh.load_dataset(root, "dev")
    with pytest.raises(fh.FiddleheadError, match="it has no splits"):
        fh.load_dataset(root / "train", "test")


def test_a_yaml_file_may_be_kept_apart_from_its_images(tree):
    files = pairs("set/{split}/images/{stem}.png", "set/{split}/labels/{stem}.txt", "0 .5 .5 .2 .2", a="one", b="two")
    root = tree(files | {"configs/a.yaml": "train: ../set/one/images\nval: ../set/two/images\nnames: [x]"})
    data = fh.load_dataset(root / "configs" / "a.yaml", purpose="test")
    assert (data.split, data.classes, [sample.path.stem for sample in data]) == ("val", ["x"], ["b"])


def test_a_yaml_file_does_not_send_the_search_through_any_folder_it_names(tree):
    root = tree({"configs/a.yaml": "train: ..\nnames: [x]", "other/a.png": None, "other/a.txt": "0 .5 .5 .2 .2"})
    with pytest.raises(fh.FiddleheadError, match="no labels"):
        fh.load_dataset(root / "configs" / "a.yaml")
