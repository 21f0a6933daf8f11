"""The formats of label files that are recognised. Between equally good sets of labels, the earlier format wins."""

from fiddlehead.datasets.formats import coco, csv_table, cvat, dlib, dota, json_lines, label_studio, labelme, voc, yolo

LABEL_FORMATS = [
    module.FORMAT for module in (labelme, cvat, label_studio, voc, dlib, coco, dota, yolo, json_lines, csv_table)
]
BY_NAME = {format.name: format for format in LABEL_FORMATS}
