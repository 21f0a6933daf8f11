import numpy as np
import pytest

from fiddlehead.errors import ModelError
from fiddlehead.words import fitting
from fiddlehead.words.classifiers import load_classifier

pytestmark = [pytest.mark.usefixtures("paper_extra"), pytest.mark.filterwarnings("ignore:lbfgs")]

NAMES = ["svm", "network", "bayes", "tree", "boosting", "gradient-trees", "random-trees", "extra-trees"]
WORDS = 37


def histograms(seed, count):
    random = np.random.default_rng(seed)
    wanted = np.arange(count) % 3 == 0
    counts = random.poisson(2 + 1.5 * wanted[:, None] * (np.arange(WORDS) < 12))
    return (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32), wanted


@pytest.mark.parametrize("name", NAMES)
def test_stored_arrays_predict_as_scikit_learn_does(name):
    features, wanted = histograms(0, 90)
    estimator = fitting.make_estimator(name, 0, features).fit(features, wanted)
    predict = load_classifier(name, fitting.to_arrays(name, estimator), WORDS)
    unseen, truth = histograms(1, 200)
    assert np.allclose(predict(unseen), estimator.predict_proba(unseen)[:, 1], atol=1e-4)
    assert predict(unseen)[truth].mean() > predict(unseen)[~truth].mean() + 0.1
    assert predict(unseen[:0]).shape == (0,)


@pytest.mark.parametrize(("column", "value"), [(0, WORDS), (0, -1), (1, 0), (2, -1), (2, 10**6)])
def test_a_tree_that_loops_or_points_outside_itself_is_refused(column, value):
    arrays = fitting.fit("tree", 0, *histograms(0, 30))
    arrays["forks"][0, column] = value
    with pytest.raises(ModelError, match="trees"):
        load_classifier("tree", arrays, WORDS)
