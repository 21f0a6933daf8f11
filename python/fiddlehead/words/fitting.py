"""Trains the paper's classifiers in scikit-learn, and turns them into the arrays that `classifiers` predicts from."""

import threading
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiddlehead import extras
from fiddlehead.model_file import Arrays
from fiddlehead.words.classifiers import Features
from fiddlehead.words.keypoints import EXTRA

HIDDEN_UNITS = 20
# The folds that turn a margin into a probability, and so the fewest samples of a class.
FOLDS = 2


def library(module: str = "") -> Any:
    return extras.require(f"sklearn.{module}".rstrip("."), EXTRA)


def make_estimator(name: str, seed: int, features: Features) -> Any:
    """An untrained scikit-learn classifier, suited to the spread of `features`."""
    random = {"random_state": seed % 2**32}
    spread = float(features.var(dtype=np.float64)) or 1.0

    def calibrated(estimator: Any) -> Any:
        return library("calibration").CalibratedClassifierCV(estimator, cv=FOLDS, ensemble=False)

    match name:
        case "network":
            # One gain for all words: scaling each by its own spread would let the rarest decide.
            gain = library("preprocessing").FunctionTransformer(
                lambda rows: rows.astype(np.float64) / (10 * spread**0.5)
            )
            network = library("neural_network").MLPClassifier
            return library("pipeline").make_pipeline(
                gain, network((HIDDEN_UNITS,), "tanh", solver="lbfgs", alpha=0.01, **random)
            )
        case "svm":
            # A wide kernel: with a narrow one, how few keypoints a window has outweighs which words they are.
            gamma = 0.004 / (features.shape[1] * spread)
            return calibrated(library("svm").SVC(C=100, gamma=gamma, max_iter=100_000))
        case "bayes":
            return library("naive_bayes").GaussianNB(var_smoothing=1e-3)
        case "tree":
            return library("tree").DecisionTreeClassifier(**random)
        case "boosting":
            return calibrated(library("ensemble").AdaBoostClassifier(n_estimators=100, **random))
        case "gradient-trees":
            return library("ensemble").GradientBoostingClassifier(init="zero", **random)
        case "random-trees":
            return library("ensemble").RandomForestClassifier(**random)
        case _:
            return library("ensemble").ExtraTreesClassifier(**random)


def _forest(trees: Iterable[Any], leaves: Callable[[int, NDArray[np.float64]], Any]) -> Arrays:
    """`leaves` gives each node's answer, from its tree's number and scikit-learn's values for the nodes."""
    forks, values, roots = [], [], [0]
    for number, tree in enumerate(estimator.tree_ for estimator in trees):
        leaf = tree.children_left < 0
        children = np.column_stack([tree.children_left, tree.children_right]) + roots[-1]
        forks.append(np.where(leaf[:, None], -1, np.column_stack([tree.feature, children])))
        values.append(np.where(leaf, leaves(number, tree.value[:, 0]), tree.threshold))
        roots.append(roots[-1] + tree.node_count)
    return {
        "forks": np.vstack(forks).astype(np.int32),
        "values": np.hstack(values),
        "roots": np.array(roots[:-1], np.int32),
    }


def _uncalibrated(estimator: Any) -> tuple[Any, float, float]:
    """The inner classifier, and the slope and the constant that turn its margin into a logit."""
    (inner,) = estimator.calibrated_classifiers_
    return inner.estimator, -float(inner.calibrators[0].a_), -float(inner.calibrators[0].b_)


def to_arrays(name: str, estimator: Any) -> Arrays:
    """The arrays of an estimator that `make_estimator` made and that was then fitted to two classes."""
    match name:
        case "network":
            gain, network = estimator[0].transform(np.ones((1, estimator.n_features_in_))), estimator[1]
            return {
                "hidden": (network.coefs_[0].T * gain).astype(np.float32, order="C"),
                "biases": network.intercepts_[0],
                "weights": np.append(network.coefs_[1], network.intercepts_[1]),
            }
        case "svm":
            svm, slope, constant = _uncalibrated(estimator)
            return {
                "vectors": svm.support_vectors_.astype(np.float32),
                "weights": np.append(slope * svm.dual_coef_, slope * svm.intercept_ + constant),
                "gamma": np.array([svm.gamma]),
            }
        case "bayes":
            means, variances = estimator.theta_.astype(np.float64), estimator.var_.astype(np.float64)
            constants = np.log(estimator.class_prior_) - (np.log(variances) + means**2 / variances).sum(axis=1) / 2
            squares, linear = (terms[1] - terms[0] for terms in (-0.5 / variances, means / variances))
            return {"squares": np.append(squares, 0), "weights": np.append(linear, constants[1] - constants[0])}
        case "boosting":
            boosted, slope, constant = _uncalibrated(estimator)
            trees, says = boosted.estimators_, 2 * slope * boosted.estimator_weights_ / boosted.estimator_weights_.sum()
            return _forest(trees, lambda i, shares: says[i] * (2 * shares.argmax(axis=1) - 1) + constant / len(trees))
        case "gradient-trees":
            return _forest(estimator.estimators_[:, 0], lambda _, steps: estimator.learning_rate * steps[:, 0])
        case _:
            trees = [estimator] if name == "tree" else estimator.estimators_
            return _forest(trees, lambda _, shares: shares[:, 1] / len(trees))


def fit(name: str, seed: int, features: Features, wanted: NDArray[np.bool_]) -> Arrays:
    """The arrays of a classifier that tells the `wanted` rows from the others."""
    estimator = make_estimator(name, seed, features)
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            outcome.set_result(estimator.fit(features, wanted))
        except Exception as error:
            outcome.set_exception(error)

    # One BLAS thread gives the same sums on any number of cores.
    with warnings.catch_warnings(), extras.require("threadpoolctl", EXTRA).threadpool_limits(1):
        warnings.simplefilter("ignore", library("exceptions").ConvergenceWarning)
        # libsvm never looks for Ctrl-C, so the caller's thread only waits.
        threading.Thread(target=work, daemon=True).start()
        return to_arrays(name, outcome.result())
