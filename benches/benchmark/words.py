"""The bag of words on Graz-02 cars, beside OpenCV's SIFT pipeline and faiss's k-means."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

import fiddlehead as fh
from fiddlehead.words.windows import sliding_windows
from measuring import in_new_process, median_seconds, timed
from run import THREADS, Recipe, Run
from tables import Row, milliseconds, number, ratio

CARS = "graz02-cars"
WORDS, DESCRIPTORS, ITERATIONS = 1000, 200_000, 20
TIMED_IMAGES = 24


def _cars(run: Run) -> fh.Dataset:
    return run.training_set(CARS)


DEFAULT = Recipe("words", _cars, {"method": "words"})
PAPER = Recipe("words-paper", _cars, {"method": "words", "preset": "paper"})


def accuracy(run: Run, recipe: Recipe) -> Iterator[Row]:
    trained = run.trained(recipe)
    result = fh.evaluate(trained.load(), run.test_set(CARS))
    pixels = result.pixels
    cells = {
        "model": recipe.name,
        "pixel EER": number(pixels.eer),
        "accuracy": number(pixels.accuracy),
        'accuracy of "nothing"': number(pixels.nothing_accuracy),
        "precision": number(pixels.precision),
        "recall": number(pixels.recall),
        "box AP": number(result.ap),
        "training": number(trained.seconds, " s"),
        "peak memory": number(trained.megabytes, " MB"),
    }
    yield Row("Words on Graz-02 cars", cells)


def _sift_descriptors(samples: Sequence[fh.Sample], count: int) -> np.ndarray:
    import cv2

    found = []
    for sample in samples:
        descriptors = cv2.SIFT_create().detectAndCompute(cv2.cvtColor(sample.image, cv2.COLOR_RGB2GRAY), None)[1]
        found.extend(() if descriptors is None else descriptors)
        if len(found) >= count:
            break
    return np.array(found[:count])


def _opencv_pipeline(centres: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """SIFT, FLANN words and the paper's windows, with no preprocessing and a linear classifier: the cheapest form.

    The classifier's weights are random, as they don't change its time.
    """
    import cv2

    cv2.setNumThreads(1)
    sift, index = cv2.SIFT_create(), cv2.flann.Index(centres, {"algorithm": 1, "trees": 4})
    weights = np.random.default_rng(0).normal(size=len(centres)).astype(np.float32)
    settings = fh.words.WordsSettings()

    def segment(image: np.ndarray) -> np.ndarray:
        keypoints, descriptors = sift.detectAndCompute(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None)
        words = index.knnSearch(descriptors, 1, params={})[0].ravel()
        x, y = cv2.KeyPoint_convert(keypoints).astype(int).T
        votes = np.zeros(image.shape[:2], np.float32)
        np.add.at(votes, (y, x), weights[words])
        sums = cv2.integral(votes)
        left, top, right, bottom = sliding_windows(settings, image.shape).astype(int).T
        voting = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left] > 0
        corners = np.zeros(sums.shape, np.float32)
        for rows, columns, sign in ((top, left, 1), (top, right, -1), (bottom, left, -1), (bottom, right, 1)):
            np.add.at(corners, (rows[voting], columns[voting]), sign)
        return cv2.integral(corners)[1:-1, 1:-1]

    return segment


def _mean_seconds(call: Callable[[np.ndarray], object], images: Sequence[np.ndarray]) -> float:
    return float(np.mean([median_seconds(lambda image=image: call(image), 0) for image in images]))


def speed(run: Run) -> Iterator[Row]:
    samples, trained = run.test_set(CARS), run.trained(DEFAULT)
    images = [sample.image for sample in samples[:: max(1, len(samples) // TIMED_IMAGES)]]
    peer = None
    if run.peers:
        centres = fh.words.kmeans(_sift_descriptors(_cars(run), 20 * WORDS), WORDS)
        peer = _mean_seconds(_opencv_pipeline(centres), images)
    large = [np.tile(images[0], (7, 7, 1))[:3000, :4000].copy()]
    for size, threads, some in (("640×480", 1, images), ("640×480", THREADS, images), ("4000×3000", THREADS, large)):
        model = trained.load(threads)
        ours, theirs = _mean_seconds(model.segment, some), peer if threads == 1 else None
        cells = {
            "image": size,
            "threads": str(threads),
            "segment": milliseconds(ours),
            "detect": milliseconds(_mean_seconds(model.detect, some)),
            "OpenCV": milliseconds(theirs),
            "ratio": ratio(theirs, ours),
        }
        yield Row("Words against OpenCV's SIFT pipeline", cells)


def _inertia(vectors: np.ndarray, centres: np.ndarray) -> float:
    norms = np.square(centres).sum(axis=1)
    nearest = np.concatenate([(norms - 2 * part @ centres.T).argmin(axis=1) for part in np.array_split(vectors, 50)])
    return float(np.square(vectors - centres[nearest]).sum(dtype=np.float64))


def _cluster(vectors: np.ndarray, peers: bool) -> dict[str, str | None]:
    centres, ours = timed(lambda: fh.words.kmeans(vectors, WORDS, iterations=ITERATIONS))
    cells = {"descriptors": f"{len(vectors):,}", "fiddlehead": number(ours, " s")}
    if peers:
        import faiss

        faiss.omp_set_num_threads(THREADS)
        peer = faiss.Kmeans(vectors.shape[1], WORDS, niter=ITERATIONS)
        theirs = timed(lambda: peer.train(vectors))[1]
        excess = _inertia(vectors, centres) / _inertia(vectors, peer.centroids) - 1
        cells |= {
            "faiss": number(theirs, " s"),
            "ratio": ratio(theirs, ours),
            "inertia against faiss": f"{excess:+.2%}",
        }
    return cells


def kmeans(run: Run) -> Iterator[Row]:
    vectors = _sift_descriptors(_cars(run), DESCRIPTORS)
    cells = in_new_process(_cluster, vectors, run.peers, environment={"RAYON_NUM_THREADS": str(THREADS)})
    yield Row(f"k-means of SIFT descriptors: {WORDS:,} centres, {ITERATIONS} iterations, {THREADS} threads", cells)
