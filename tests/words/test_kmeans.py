import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import fiddlehead as fh


def blobs(dimensions, spread, seed=0):
    random = np.random.default_rng(seed)
    centres = random.uniform(-10, 10, (12, dimensions))
    groups = centres[:, None] + random.normal(0, spread, (12, 150, dimensions))
    return groups.reshape(-1, dimensions), groups.mean(axis=1)


def distances(first, second):
    return np.linalg.norm(first[:, None] - second, axis=2)


@pytest.mark.parametrize(("dimensions", "spread", "offset"), [(3, 0.05, 0), (128, 2, 0), (37, 0.01, 0), (5, 0.1, 1e4)])
def test_the_centres_are_the_means_of_separate_groups(dimensions, spread, offset):
    vectors, means = blobs(dimensions, spread)
    centres = fh.words.kmeans(vectors + offset, 12)
    assert centres.shape == (12, dimensions)
    assert distances(means + offset, centres).min(axis=1).max() < 5e-3


def test_an_outlier_does_not_blur_the_other_groups():
    vectors, means = blobs(16, 0.1)
    centres = fh.words.kmeans(np.vstack([vectors, np.full(16, 1e6)]), 13)
    assert distances(means, centres).min(axis=1).max() < 1e-3


def test_binary_centres_are_majority_votes():
    random = np.random.default_rng(0)
    patterns = random.integers(0, 2, (5, 248)).astype(bool)
    noisy = np.repeat(patterns, 80, axis=0) ^ (random.random((400, 248)) < 0.1)
    centres = fh.words.kmeans(np.packbits(noisy, axis=1), 5, metric="hamming")
    assert sorted(map(bytes, centres)) == sorted(map(bytes, np.packbits(patterns, axis=1)))


def test_the_seed_alone_decides_the_centres():
    vectors = np.random.default_rng(0).random((2000, 20))
    first = fh.words.kmeans(vectors, 30, seed=1)
    assert np.array_equal(first, fh.words.kmeans(np.asfortranarray(vectors), 30, seed=1))
    assert not np.array_equal(first, fh.words.kmeans(vectors, 30, seed=2))


@given(arrays(np.int8, st.tuples(st.integers(1, 30), st.integers(1, 5)), elements=st.integers(-3, 3)), st.data())
def test_centres_stay_among_the_vectors_and_cover_them_when_there_are_enough(vectors, data):
    k = data.draw(st.integers(1, len(vectors)))
    centres = fh.words.kmeans(vectors, k)
    assert ((centres >= vectors.min(axis=0)) & (centres <= vectors.max(axis=0))).all()
    if k >= len(np.unique(vectors, axis=0)):
        assert distances(vectors, centres).min(axis=1).max() == 0


@pytest.mark.parametrize(
    ("vectors", "options", "message"),
    [
        (np.zeros((3, 2)), {"k": 4}, "3 vectors are too few for 4"),
        (np.zeros((0, 2)), {"k": 1}, "0 vectors"),
        (np.zeros((3, 2)), {"k": 0}, "k must be"),
        (np.zeros(3), {"k": 1}, "n×d"),
        ([[1], [1, 2]], {"k": 1}, "n×d"),
        ([["a"]], {"k": 1}, "numbers"),
        ([[np.nan]], {"k": 1}, "NaN"),
        ([[1e300]], {"k": 1}, "beyond"),
        (np.zeros((3, 2)), {"k": 1, "metric": "hamming"}, "uint8"),
        (np.zeros((3, 2)), {"k": 1, "metric": "cosine"}, "metric"),
    ],
)
def test_bad_input_is_named(vectors, options, message):
    with pytest.raises(fh.FiddleheadError, match=message):
        fh.words.kmeans(vectors, **options)
