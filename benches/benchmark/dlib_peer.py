"""The classical peer: dlib's HOG detector, trained on upright crops and run on turned copies of the image."""

from collections.abc import Sequence

import cv2
import dlib
import numpy as np

import fiddlehead as fh
from fiddlehead import _core
from turning import turn_matrix

WINDOW = 64
"""The side of a square with the window's area."""
CONTEXT = 3
"""The side of a training crop, in windows."""
HEADINGS = 32
LOWEST_MARGIN = -0.5
OVERLAP = 0.1


class DlibDetector:
    def __init__(self, samples: Sequence[fh.Sample], threads: int) -> None:
        """Trains on every object in `samples`, as one class."""
        boxes = np.concatenate([sample.objects.boxes for sample in samples])
        self.label = next(sample.objects.labels[0] for sample in samples if len(sample.objects))
        self.min_size = 0.8 * np.percentile(np.sqrt(boxes[:, 2] * boxes[:, 3]), 2)
        window = WINDOW * np.sqrt(np.median(boxes[:, 2] / boxes[:, 3])) ** np.array([1, -1])
        crop_size = np.round(CONTEXT * window).astype(int)
        left, top, right, bottom = np.round([*(crop_size - window) / 2, *(crop_size + window) / 2]).astype(int)

        images, rectangles = [], []
        for sample in samples:
            image = sample.image
            if not len(sample.objects):
                images.append(image)
                rectangles.append([])
            for row, (x, y, width, height, angle) in enumerate(sample.objects.boxes):
                matrix = turn_matrix((x, y), crop_size / 2, -angle, WINDOW / np.sqrt(width * height))
                crop = warped(image, matrix, crop_size)
                images.append(alone_in(crop, sample.objects.corners @ matrix[:, :2].T + matrix[:, 2], row))
                rectangles.append([dlib.rectangle(left, top, right - 1, bottom - 1)])

        options = dlib.simple_object_detector_training_options()
        options.detection_window_size = WINDOW**2
        options.num_threads = threads
        options.C = 5
        options.upsample_limit = 0
        self.detector = dlib.train_simple_object_detector(images, rectangles, options)

    def detect(self, image: np.ndarray) -> fh.Detections:
        """Searches, on one thread, from the smallest size that fiddlehead searches by default."""
        cv2.setNumThreads(1)
        size = np.array(image.shape[1::-1])
        scale = WINDOW / self.min_size
        boxes, margins = [], []
        for heading in np.arange(HEADINGS) * 360 / HEADINGS:
            canvas = np.ceil(np.abs(turn_matrix((0, 0), (0, 0), heading, scale)[:, :2]) @ size).astype(int)
            turned = warped(image, turn_matrix(size / 2, canvas / 2, -heading, scale), canvas)
            back = turn_matrix(canvas / 2, size / 2, heading, 1 / scale)
            rectangles, scores, _ = self.detector.run_multiple([self.detector], turned, 0, LOWEST_MARGIN)
            for box, score in zip(rectangles, scores, strict=True):
                centre = back @ (box.left() + box.width() / 2, box.top() + box.height() / 2, 1)
                if np.all((centre >= 0) & (centre < size)):
                    boxes.append([*centre, box.width() / scale, box.height() / scale, heading])
                    margins.append(score)
        scores = 1 / (1 + np.exp(-np.array(margins)))
        found = fh.Detections(boxes=boxes, scores=scores, labels=[self.label] * len(boxes))
        return suppressed(found[np.argsort(-scores)])


def warped(image: np.ndarray, matrix: np.ndarray, size: np.ndarray) -> np.ndarray:
    # OpenCV counts from the centre of the first pixel.
    shifted = np.column_stack([matrix[:, :2], matrix @ (0.5, 0.5, 1) - 0.5])
    return cv2.warpAffine(image, shifted, size.tolist(), borderMode=cv2.BORDER_REPLICATE)


def alone_in(crop: np.ndarray, corners: np.ndarray, row: int) -> np.ndarray:
    """Blurs away every object but one, as dlib would learn the others as background."""
    others = np.zeros(crop.shape[:2], np.uint8)
    for index in [*range(len(corners)), row]:
        cv2.fillConvexPoly(others, np.round(corners[index]).astype(np.int32), int(index != row))
    return cv2.copyTo(cv2.blur(crop, (WINDOW // 2, WINDOW // 2)), others, crop)


def suppressed(found: fh.Detections) -> fh.Detections:
    overlaps = _core.iou(found.boxes, found.boxes) > OVERLAP
    kept: list[int] = []
    for row in range(len(found)):
        if not overlaps[row, kept].any():
            kept.append(row)
    return found[np.array(kept, int)]
