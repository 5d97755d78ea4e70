"""The quantifiers for ordered classes, the smoothness penalty and the cumulative classifier."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog, minimize
from scipy.spatial.distance import cdist
from scipy.special import kl_div, softmax
from sklearn.linear_model import LogisticRegression

from priorbench import OEMQ, OPACC, PACC, PDF, CumulativeClassifier, Matching, OEDy
from priorbench.core.quantifiers.methods.matching import losses
from priorbench.errors import InputError

seeds = st.integers(0, 10**6).map(np.random.default_rng)
WORDS = np.array(["none", "low", "medium", "high"])
ORDINAL = [OPACC, OEMQ, OEDy, PDF]


def graded(rng, n_classes=4, rows=120):
    """Posteriors and labels of overlapping grades."""
    labels = np.arange(rows) % n_classes
    return softmax(-((rng.normal(labels)[:, None] - np.arange(n_classes)) ** 2) / 2, axis=1), labels


def bends(shares):
    return np.square(np.diff(shares, 2)).sum()


def class_means(features, labels):
    return np.array([features[labels == k].mean(axis=0) for k in range(labels.max() + 1)])


def assert_least(loss, shares, slack=1e-7):
    start = np.full(len(shares), 1 / len(shares))
    on_simplex = {"type": "eq", "fun": lambda p: p.sum() - 1}
    best = minimize(loss, start, bounds=[(0, 1)] * len(start), constraints=on_simplex, tol=1e-12).x
    assert shares.min() >= 0
    assert shares.sum() == pytest.approx(1)
    assert loss(shares) <= loss(best / best.sum()) + slack


@pytest.mark.interpreted
@pytest.mark.parametrize(
    ("loss", "definition"),
    [
        ("least-squares", lambda q, m: np.square(q - m).sum()),
        ("manhattan", lambda q, m: np.abs(q - m).sum()),
        ("hellinger", lambda q, m: np.linalg.norm(np.sqrt(q) - np.sqrt(m))),
        ("topsoe", lambda q, m: (kl_div(q, (q + m) / 2) + kl_div(m, (q + m) / 2)).sum()),
        ("likelihood", lambda q, m: kl_div(q, m).sum()),
        (lambda q, m: np.square(q - m).sum(), lambda q, m: np.square(q - m).sum()),
    ],
)
@settings(max_examples=4)
@given(rng=seeds, smoothness=st.sampled_from([0.001, 0.1, 10.0]))
def test_any_loss_takes_the_penalty(loss, definition, rng, smoothness):
    posteriors, labels = graded(rng)
    bag = posteriors[rng.integers(120, size=15)]
    fitted = Matching(representation=np.sqrt, loss=loss, smoothness=smoothness).fit_posteriors(posteriors, labels)
    means = class_means(np.sqrt(posteriors), labels)
    assert_least(
        lambda p: definition(np.sqrt(bag).mean(axis=0), p @ means) + smoothness / 2 * bends(p),
        fitted.aggregate(bag),
        1e-4 if callable(loss) else 1e-7,
    )


def test_the_penalty_smooths_cauchy_schwarz_too():
    posteriors, labels = graded(np.random.default_rng(0))
    parts = {"representation": "similarities", "loss": "cauchy-schwarz"}
    plain, smooth = (Matching(**parts, smoothness=one).fit_posteriors(posteriors, labels) for one in (None, 100))
    assert bends(smooth.aggregate(posteriors[labels == 1])) < 0.01 < bends(plain.aggregate(posteriors[labels == 1]))


@pytest.mark.interpreted
@settings(max_examples=20)
@given(seeds, st.integers(2, 7), st.integers(1, 12), st.sampled_from([1e-6, 1.0, 1e6]))
def test_manhattan_reaches_the_linear_programmes_minimum(rng, n_classes, n_cells, unit):
    classes = rng.integers(4, size=(n_classes, n_cells)) / 3  # with ties, and classes that are alike
    target = rng.integers(-1, 6, size=n_cells) / 3
    loss = losses.Manhattan()
    loss.fit(unit * classes, 1)
    [shares] = loss.solve(unit * target[None])
    is_error = np.repeat([0, 1], [n_classes, 2 * n_cells])
    equations = np.vstack([np.hstack([classes.T, np.eye(n_cells), -np.eye(n_cells)]), 1 - is_error])
    assert shares.min() >= 0
    least = linprog(is_error, A_eq=equations, b_eq=[*target, 1]).fun
    assert np.abs(shares @ classes - target).sum() == pytest.approx(least, abs=1e-6)


def test_o_pacc_is_pacc_without_the_penalty_and_a_straight_line_with_much():
    posteriors, labels = graded(np.random.default_rng(0))
    bag = posteriors[(labels == 1) | (np.arange(120) < 40)]
    none, much = (OPACC(smoothness=one).fit_posteriors(posteriors, labels).aggregate(bag) for one in (0, 1e6))
    assert_allclose(none, PACC().fit_posteriors(posteriors, labels).aggregate(bag), atol=1e-8)
    assert bends(much) < 1e-10


def test_o_edy_minimises_the_energy_of_cumulated_posteriors():
    posteriors, labels = graded(np.random.default_rng(1))
    rows = np.flatnonzero(labels != 2)[:50]
    to_classes = class_means(cdist(posteriors.cumsum(axis=1), posteriors.cumsum(axis=1), "cityblock"), labels).T
    between = class_means(to_classes, labels)
    shares = OEDy(smoothness=0.05).fit_posteriors(posteriors, labels).aggregate(posteriors[rows])
    assert_least(lambda p: 2 * p @ to_classes[rows].mean(axis=0) - p @ between @ p + 0.025 * bends(p), shares)


@pytest.mark.parametrize(("distance", "n_bins"), [("emd", 96), ("l2", 12)])
def test_pdf_matches_histograms_of_the_expected_class(distance, n_bins):
    posteriors, labels = graded(np.random.default_rng(2))
    rows = np.flatnonzero(labels != 2)[:50]
    cells = np.array([np.histogram(one, n_bins, (1, 4))[0] for one in posteriors @ np.arange(1, 5)])

    def loss(shares):
        gaps = shares @ class_means(cells, labels) - cells[rows].mean(axis=0)
        return np.abs(gaps.cumsum()).sum() if distance == "emd" else np.square(gaps).sum()

    assert_least(loss, PDF(distance=distance).fit_posteriors(posteriors, labels).aggregate(posteriors[rows]))


def slow_o_emq(posteriors, source, smoothness, degree):
    prior = source
    places = np.arange(len(source))
    for _ in range(100):
        corrected = posteriors * prior / source
        estimate = (corrected / corrected.sum(axis=1, keepdims=True)).mean(axis=0)
        smooth = np.polyval(np.polyfit(places, estimate, degree), places).clip(0)
        prior = (1 - smoothness) * estimate + smoothness * smooth / smooth.sum()
    return estimate


@pytest.mark.interpreted
@settings(max_examples=8)
@given(seeds, st.integers(3, 6), st.sampled_from([0, 0.01, 0.3, 1]), st.integers(0, 2))
def test_o_emq_equals_its_slow_twin(rng, n_classes, smoothness, degree):
    posteriors, labels = graded(rng, n_classes, 61)
    bags = rng.integers(61, size=(2, 10))
    fitted = OEMQ(smoothness=smoothness, degree=degree).fit_posteriors(posteriors, labels)
    expected = [slow_o_emq(posteriors[bag], np.bincount(labels) / 61, smoothness, degree) for bag in bags]
    assert_allclose(fitted.aggregate_bags(posteriors, bags), expected, atol=1e-5)


@pytest.mark.parametrize("kind", ORDINAL)
def test_words_with_an_order_give_the_estimates_of_numbers(kind):
    rng = np.random.default_rng(3)
    y = np.arange(200) % 4
    X = rng.normal(y)[:, None]
    bag = X[(y == 1) | (np.arange(200) < 60)]
    classifier = LogisticRegression(tol=1e-10)
    expected = kind(classifier, smoothness=0.1).fit(X, y).predict(bag)[WORDS.argsort()]
    categorical = pd.Series(pd.Categorical(WORDS[y], WORDS, ordered=True))
    as_text = np.array(["8", "9", "10", "11"])
    assert_allclose(kind(classifier, smoothness=0.1, order=WORDS).fit(X, WORDS[y]).predict(bag), expected, atol=1e-5)
    assert_allclose(kind(classifier, smoothness=0.1).fit(X, categorical).predict(bag), expected, atol=1e-5)
    from_text = kind(classifier, smoothness=0.1).fit(X, as_text[y]).predict(bag)
    assert_allclose(from_text[as_text.argsort().argsort()][WORDS.argsort()], expected, atol=1e-5)


@pytest.mark.parametrize("kind", [*ORDINAL, CumulativeClassifier])
@pytest.mark.parametrize(
    ("order", "message"),
    [(None, "list them in `order`"), (WORDS[:3], "order lacks class 'high'"), ("low,high", "each class once")],
)
def test_words_need_a_whole_order(kind, order, message):
    posteriors, labels = graded(np.random.default_rng(0))
    with pytest.raises(InputError, match=message):
        kind(order=order).fit(posteriors, WORDS[labels])


@pytest.mark.parametrize(
    "wrong", [OPACC(smoothness=-1), OEMQ(smoothness=2), OEMQ(degree=-1), PDF(distance="l1"), PDF(n_bins=0)]
)
def test_wrong_arguments_are_named(wrong):
    with pytest.raises(InputError, match=r"smoothness|degree|distance|n_bins"):
        wrong.fit_posteriors(*graded(np.random.default_rng(0)))


def test_the_cumulative_classifier_mends_probabilities_that_fall():
    rng = np.random.default_rng(4)
    y = np.arange(40) % 4
    X = rng.normal(y[:, None], 2, size=(40, 5))
    new = rng.normal(0, 6, size=(30, 5))
    at_most = np.array([LogisticRegression().fit(X, y <= k).predict_proba(new)[:, 1] for k in range(3)]).T
    assert (np.diff(at_most) < 0).any()
    rising = [[0, *((row[: k + 1].max() + row[k:].min()) / 2 for k in range(3)), 1] for row in at_most]
    fitted = CumulativeClassifier().fit(X, pd.Categorical(WORDS[y], WORDS, ordered=True))
    assert_allclose(fitted.predict_proba(new), np.diff(rising)[:, WORDS.argsort()], atol=1e-9)
    assert fitted.predict(new).tolist() == WORDS[np.diff(rising).argmax(axis=1)].tolist()
    with pytest.raises(InputError, match="two classes"):
        CumulativeClassifier().fit(X, np.zeros(40))


@pytest.mark.parametrize("kind", [OPACC, OEDy, OEMQ])
def test_smoothness_is_tuned_by_default(kind):
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 5

    def fitted(noise):
        grades = labels + rng.normal(scale=noise, size=600)
        return kind().fit_posteriors(softmax(-5 * (grades[:, None] - np.arange(5)) ** 2, axis=1), labels)

    clear, blurred = fitted(0.3), fitted(3.0)
    assert clear.smoothness_ < blurred.smoothness_
    assert blurred.get_params()["smoothness"] == "auto"
    posteriors = blurred.validation_posteriors_
    fixed = kind(smoothness=blurred.smoothness_).fit_posteriors(posteriors, labels)
    assert_allclose(blurred.aggregate(posteriors[labels > 1]), fixed.aggregate(posteriors[labels > 1]))
