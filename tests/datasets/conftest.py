"""One scene, labelled as each tool would label it.

The image is 200×100. It holds a `bolt` of 40×20 at (60, 50), turned 30° clockwise, and an upright `nut` of 20×10 at
(150, 30).
"""

import io
import json

import numpy as np
import pytest
from PIL import Image

BOXES = [[60, 50, 40, 20, 30], [150, 30, 20, 10, 0]]
BOLT = [[47.6795, 31.3397], [82.3205, 51.3397], [72.3205, 68.6603], [37.6795, 48.6603]]
NUT = [[140, 25], [160, 25], [160, 35], [140, 35]]


def row(corners, width=1, height=1):
    return " ".join(f"{x / width:.7g} {y / height:.7g}" for x, y in corners)


def voc(bolt):
    return f"""<annotation>
<filename>scene.png</filename><path>C:\\Users\\me\\scene.png</path>
<size><width>200</width><height>100</height></size>
<object><name>bolt</name>{bolt}</object>
<object><name>nut</name><difficult/><bndbox><xmin>140</xmin><ymin>25</ymin><xmax>160</xmax><ymax>35</ymax></bndbox>
  <part><name>thread</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax></bndbox></part></object>
</annotation>
"""


def coco(bolt):
    return {
        "categories": [{"id": 7, "name": "bolt"}, {"id": 0, "name": "nut"}],
        "images": [{"id": 3, "file_name": "scene.png", "width": 200, "height": 100}],
        "annotations": [
            {"id": 1, "image_id": 3, "category_id": 7, "iscrowd": 0, **bolt},
            {"id": 2, "image_id": 3, "category_id": 0, "bbox": [140, 25, 20, 10], "segmentation": []},
        ],
    }


def labelme(bolt, nut):
    shapes = [{"label": "bolt", "points": BOLT, **bolt}, {"label": "nut", "shape_type": "rectangle", "points": nut}]
    return {"shapes": shapes, "imagePath": "..\\old\\scene.png", "imageWidth": 200, "imageHeight": 100}


STUDIO_SIZE = {"original_width": 200, "original_height": 100}
STUDIO_SHAPES = [
    {"x": 23.83975, "y": 31.3397, "width": 20, "height": 20, "rotation": 30, "rectanglelabels": ["bolt"]},
    {"x": 70, "y": 25, "width": 10, "height": 10, "rotation": 0, "rectanglelabels": ["nut"]},
]
STUDIO_RESULTS = [{"id": f"r{n}", **STUDIO_SIZE, "value": value} for n, value in enumerate(STUDIO_SHAPES)]
CVAT_BOLT = 'xtl="40" ytl="40" xbr="80" ybr="60" rotation="30.00"'
CVAT_NUT = 'xtl="140" ytl="25" xbr="160" ybr="35"'
TURNED = "<robndbox><cx>60</cx><cy>50</cy><w>40</w><h>20</h><angle>0.523599</angle></robndbox>"
YOLO = f"0 {row(BOLT, 200, 100)}\n1 0.75 0.3 0.1 0.1\n"

# The format, the label file, its content, and the other files. The image is `scene.png` unless they have one.
EXAMPLES = {
    "dota": (
        "dota",
        "labelTxt/scene.txt",
        f"imagesource:GoogleEarth\ngsd:0.14\n{row(BOLT)} bolt 0\n{row(NUT)} nut\n",
        {"images/scene.png": None},
    ),
    "yolo with classes.txt": ("yolo", "scene.txt", YOLO, {"classes.txt": "bolt\nnut\n"}),
    "yolo from roboflow": (
        "yolo",
        "train/labels/scene.txt",
        YOLO,
        {"train/images/scene.png": None, "data.yaml": "train: ../train/images\nnc: 2\nnames: ['bolt', 'nut']\n"},
    ),
    "yolo from ultralytics": (
        "yolo",
        "labels/train/scene.txt",
        YOLO,
        {
            "images/train/scene.png": None,
            "parts.yml": "path: /far/away\ntrain: images/train\nnames:\n  0: bolt\n  1: nut",
        },
    ),
    "rolabelimg": ("voc", "scene.xml", voc(f"<type>robndbox</type>{TURNED}"), {}),
    "labelimg2": ("voc", "Annotations/scene.xml", voc(f"{TURNED}<extra/>"), {"JPEGImages/scene.png": None}),
    "voc from cvat": (
        "voc",
        "scene.xml",
        voc(
            "<bndbox><xmin>40</xmin><ymin>40</ymin><xmax>80</xmax><ymax>60</ymax></bndbox>"
            "<attributes><attribute><name>rotation</name><value>30.0</value></attribute></attributes>"
        ),
        {},
    ),
    "coco from cvat": (
        "coco",
        "annotations/instances_default.json",
        coco({"bbox": [40, 40, 40, 20], "segmentation": [], "attributes": {"occluded": False, "rotation": 30}}),
        {"images/default/scene.png": None},
    ),
    "coco with corners": (
        "coco",
        "_annotations.coco.json",
        coco({"bbox": [37.7, 31.3, 44.6, 37.3], "segmentation": [np.ravel(BOLT).tolist()]}),
        {},
    ),
    "cvat": (
        "cvat",
        "annotations.xml",
        '<?xml version="1.0" encoding="utf-8"?>\n<annotations><version>1.1</version>\n'
        '<image id="0" name="scene.png" width="200" height="100">\n'
        f'<box label="bolt" {CVAT_BOLT}/>\n<box label="nut" {CVAT_NUT}/>\n<tag label="day"/></image></annotations>\n',
        {"images/scene.png": None},
    ),
    "cvat for video": (
        "cvat",
        "annotations.xml",
        f'<annotations>\n<track label="bolt"><box frame="4" outside="0" {CVAT_BOLT}/>\n'
        f'<box frame="5" outside="1" {CVAT_BOLT}/></track>\n'
        f'<track label="nut"><box frame="4" outside="0" {CVAT_NUT}/></track></annotations>\n',
        {"images/frame_000004.PNG": None},
    ),
    "labelme": ("labelme", "scene.json", labelme({"shape_type": "oriented_rectangle"}, [NUT[2], NUT[0]]), {}),
    "labelme polygon": ("labelme", "scene.json", labelme({"shape_type": "polygon"}, [NUT[0], NUT[2]]), {}),
    "x-anylabeling": (
        "labelme",
        "scene.json",
        labelme({"shape_type": "rotation", "direction": 0.5236, "difficult": "false", "score": None}, NUT),
        {},
    ),
    "label studio": (
        "label-studio",
        "project-1.json",
        [
            {
                "id": 1,
                "data": {"image": "/data/upload/1/0a1b2c3d-scene.png"},
                "annotations": [{"result": STUDIO_RESULTS}],
            }
        ],
        {},
    ),
    "label studio, minimal": (
        "label-studio",
        "project-1.json",
        [
            {
                "image": "/data/local-files/?d=photos%5Cscene.png",
                "annotation_id": 1,
                "label": [shape | STUDIO_SIZE for shape in STUDIO_SHAPES],
            }
        ],
        {},
    ),
    "dlib": (
        "dlib",
        "parts.xml",
        "<?xml version='1.0' encoding='ISO-8859-1'?>\n<dataset><images><image file='scene.png'>\n"
        "<box top='40' left='40' width='40' height='20' angle='0.523599'><label>bolt</label></box>\n"
        "<box top='25' left='140' width='20' height='10'><label>nut</label></box></image></images></dataset>",
        {},
    ),
    "csv": (
        "csv",
        "a.csv",
        "image,label,cx,cy,width,height,angle\nscene.png,bolt,60,50,40,20,30\nscene.png,nut,150,30,20,10,0\n",
        {},
    ),
    "jsonl": (
        "jsonl",
        "a.jsonl",
        json.dumps(
            {"image": "scene.png", "objects": [{"label": "bolt", "box": BOXES[0]}, {"label": "nut", "box": BOXES[1]}]}
        ),
        {},
    ),
}


def encoded(content, name):
    """None is a blank image of the scene's size."""
    if content is None or isinstance(content, np.ndarray):
        content = Image.new("L", (200, 100)) if content is None else Image.fromarray(content)
    if isinstance(content, Image.Image):
        file = io.BytesIO()
        content.save(file, "JPEG" if name.lower().endswith(".jpg") else "PNG", exif=content.getexif() or b"")
        return file.getvalue()
    if isinstance(content, dict | list):
        content = json.dumps(content, indent=1)
    return content.encode() if isinstance(content, str) else content


@pytest.fixture
def tree(tmp_path):
    """Writes files, by their paths within a new folder, and returns the folder."""

    def write(files, folder="parts"):
        for name, content in files.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(encoded(content, name))
        return tmp_path / folder

    return write


@pytest.fixture(scope="session")
def scene():
    """The scene's files in a named example, with the label file first."""

    def files(name):
        _, label_file, content, others = EXAMPLES[name]
        return {
            label_file: encoded(content, label_file),
            **({} if None in others.values() else {"scene.png": None}),
            **others,
        }

    return files


@pytest.fixture(params=EXAMPLES)
def example(request, scene):
    """Each example's format and files."""
    return EXAMPLES[request.param][0], scene(request.param)


@pytest.fixture(scope="session")
def is_the_scene():
    def check(data, labels=("bolt", "nut")):
        [sample] = data
        np.testing.assert_allclose(sample.objects.boxes, BOXES, atol=1e-3)
        return sample.objects.labels.tolist() == list(labels) and not sample.objects.difficult.any()

    return check
