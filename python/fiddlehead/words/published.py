"""The 30 tests of the bag-of-words paper by Costa and others: its Tables 1 and 2."""

from typing import NamedTuple


class Test(NamedTuple):
    """One row of both tables."""

    detector: str
    descriptor: str
    matcher: str
    classifier: str
    figures: tuple[float, float, float]
    """Pixel accuracy, precision and recall, each a mean over the test images."""
    seconds: tuple[float, float, float, float]
    """For the vocabulary, the training samples, the classifier and the test."""


TESTS = (
    Test("star", "sift", "flann", "network", (0.874, 0.234, 0.162), (31.204, 44.265, 0.028, 914.323)),
    Test("star", "surf", "flann", "svm", (0.855, 0.271, 0.214), (21.251, 17.901, 38.217, 182.452)),
    Test("star", "surf", "brute", "svm", (0.854, 0.299, 0.234), (20.932, 17.985, 37.934, 213.083)),
    Test("star", "sift", "flann", "svm", (0.847, 0.306, 0.362), (31.204, 44.265, 36.318, 583.652)),
    Test("star", "brief", "flann", "svm", (0.841, 0.276, 0.277), (20.131, 20.105, 35.184, 226.283)),
    Test("orb", "orb", "flann", "network", (0.839, 0.206, 0.195), (85.694, 43.962, 0.188, 1024.451)),
    Test("star", "freak", "flann", "svm", (0.815, 0.274, 0.279), (20.824, 24.739, 36.273, 322.562)),
    Test("surf", "surf", "flann", "network", (0.815, 0.168, 0.202), (37.574, 35.434, 0.201, 783.423)),
    Test("sift", "sift", "brute", "network", (0.794, 0.217, 0.296), (106.338, 92.902, 0.234, 2580.362)),
    Test("sift", "sift", "brute", "svm", (0.784, 0.242, 0.385), (100.631, 90.025, 49.265, 2503.748)),
    Test("sift", "sift", "flann", "svm", (0.776, 0.251, 0.411), (106.338, 92.902, 50.727, 2552.801)),
    Test("orb", "orb", "flann", "svm", (0.739, 0.239, 0.549), (85.695, 43.966, 44.078, 1016.037)),
    Test("sift", "surf", "flann", "svm", (0.714, 0.219, 0.543), (77.674, 43.966, 51.802, 1625.743)),
    Test("sift", "surf", "brute", "svm", (0.705, 0.213, 0.528), (71.727, 39.477, 50.481, 1581.736)),
    Test("gftt", "freak", "flann", "svm", (0.699, 0.201, 0.478), (61.011, 40.011, 50.479, 2407.149)),
    Test("mser", "surf", "flann", "svm", (0.672, 0.241, 0.735), (22.772, 20.369, 47.321, 461.181)),
    Test("fast", "freak", "flann", "svm", (0.666, 0.204, 0.596), (56.567, 109.256, 54.863, 3098.865)),
    Test("brisk", "brisk", "flann", "svm", (0.661, 0.213, 0.682), (21.704, 30.616, 47.038, 792.818)),
    Test("sift", "brief", "flann", "svm", (0.616, 0.187, 0.661), (63.294, 47.819, 48.438, 1777.773)),
    Test("sift", "freak", "brute", "svm", (0.606, 0.188, 0.696), (68.355, 38.618, 49.269, 1522.225)),
    Test("sift", "freak", "flann", "svm", (0.605, 0.191, 0.717), (66.325, 60.102, 53.349, 2135.147)),
    Test("sift", "brief", "brute", "svm", (0.601, 0.191, 0.732), (65.877, 38.599, 50.382, 1504.586)),
    Test("brisk", "freak", "flann", "svm", (0.579, 0.191, 0.801), (30.058, 29.093, 45.131, 663.882)),
    Test("surf", "surf", "flann", "tree", (0.578, 0.175, 0.648), (37.188, 34.271, 0.064, 1085.666)),
    Test("surf", "surf", "flann", "random-trees", (0.503, 0.172, 0.847), (37.073, 43.967, 0.199, 977.609)),
    Test("surf", "surf", "flann", "boosting", (0.499, 0.171, 0.845), (37.495, 43.962, 0.956, 941.621)),
    Test("surf", "surf", "flann", "extra-trees", (0.469, 0.167, 0.864), (35.759, 43.969, 0.491, 1113.911)),
    Test("orb", "orb", "flann", "bayes", (0.446, 0.165, 0.886), (84.585, 26.65, 5.779, 1642.274)),
    Test("surf", "surf", "flann", "gradient-trees", (0.423, 0.161, 0.897), (37.207, 43.964, 4.295, 1043.841)),
    Test("sift", "brisk", "flann", "svm", (0.421, 0.159, 0.889), (68.126, 60.105, 49.559, 2740.242)),
)
