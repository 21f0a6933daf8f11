"""Predicts from a classifier's stored arrays, without scikit-learn.

Each tells one class from everything else, and gives the probability of the class for each row of features.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fiddlehead import _core
from fiddlehead.detections import Floats
from fiddlehead.model_file import Arrays
from fiddlehead.words.stored import take

Features = NDArray[np.float32]
Predict = Callable[[Features], Floats]


def _logistic(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _weighted(terms: NDArray[np.floating], weights: Floats) -> Floats:
    """The weighted sum of each row's terms. The last weight is a constant."""
    # A matrix product would go to BLAS, whose threads are not the model's.
    return np.asarray(np.einsum("ij,j->i", terms, weights[:-1]) + weights[-1])


def _network(arrays: Arrays, length: int) -> Predict:
    hidden = take(arrays, "hidden", np.float32, None, length)
    biases = take(arrays, "biases", np.float64, len(hidden))
    weights = take(arrays, "weights", np.float64, len(hidden) + 1)
    products = _core.DotProducts(hidden)
    return lambda rows: _logistic(_weighted(np.tanh(products.of(rows) + biases), weights))


def _svm(arrays: Arrays, length: int) -> Predict:
    vectors = take(arrays, "vectors", np.float32, None, length)
    weights = take(arrays, "weights", np.float64, len(vectors) + 1)
    gamma = take(arrays, "gamma", np.float64, 1)
    products, norms = _core.DotProducts(vectors), np.square(vectors, dtype=np.float64).sum(axis=1)

    def predict(rows: Features) -> Floats:
        distances = np.square(rows).sum(axis=1, keepdims=True) + norms - 2 * products.of(rows)
        return _logistic(_weighted(np.exp(-gamma * distances), weights))

    return predict


def _bayes(arrays: Arrays, length: int) -> Predict:
    squares = take(arrays, "squares", np.float64, length + 1)
    weights = take(arrays, "weights", np.float64, length + 1)
    return lambda rows: _logistic(_weighted(np.square(rows, dtype=np.float64), squares) + _weighted(rows, weights))


def load_classifier(name: str, arrays: Arrays, length: int, threads: int | None = None) -> Predict:
    """Checks the arrays of a classifier of `length` features."""
    if name in ("network", "svm", "bayes"):
        return {"network": _network, "svm": _svm, "bayes": _bayes}[name](arrays, length)
    forks = take(arrays, "forks", np.int32, None, 3)
    values, roots = take(arrays, "values", np.float64, len(forks)), take(arrays, "roots", np.int32, None)
    forest = _core.Forest(forks, values.tolist(), roots.tolist(), length)
    if name in ("boosting", "gradient-trees"):
        return lambda rows: _logistic(forest.sum(rows, threads))
    return lambda rows: forest.sum(rows, threads)
