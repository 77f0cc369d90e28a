import numpy as np
import pytest

from widemargin import LinearSVM, NotSeparableError, theory
from widemargin.theory.random_grams import LAWS

# Ardeshir, Sanford and Hsu (2021): Gaussian rows, 800 trials a cell.
PUBLISHED = [(40, 200, 0.428), (40, 300, 0.813), (60, 300, 0.249), (98, 700, 0.536)]


def z_score(p, trials, other, other_trials):
    mean = (p + other) / 2
    return (p - other) / np.sqrt(mean * (1 - mean) * (1 / trials + 1 / other_trials))


@pytest.mark.parametrize(("n", "d", "published"), PUBLISHED)
def test_simulation_and_approximation_match_the_published_chances(n, d, published):
    found = theory.svp_probability(n, d, trials=2000)
    assert abs(z_score(found.probability, 2000, published, 800)) < 3
    assert found.low < found.probability < found.high < found.low + 0.05
    assert theory.svp_approximation(n, d) == pytest.approx(published, abs=0.06)


@pytest.mark.parametrize("spectrum", [None, np.linspace(0.01, 1, 40) ** 2])
@pytest.mark.parametrize("law", LAWS)
@pytest.mark.slow
def test_each_law_matches_counting_support_vectors(law, spectrum):
    rng, y = np.random.default_rng(1), np.arange(10) % 2
    Xs = LAWS[law](rng, (300, 10, 40)) * (1 if spectrum is None else spectrum**0.5)
    counted = [len(LinearSVM(np.inf, fit_intercept=False).fit(X, y).support_) == 10 for X in Xs]
    found = theory.svp_probability(10, 40, distribution=law, spectrum=spectrum, trials=3000)
    assert abs(z_score(found.probability, 3000, np.mean(counted), 300)) < 3


def test_a_sweep_is_its_cells_for_any_number_of_threads(capsys):
    settings = {"distribution": "laplace", "trials": 120, "random_state": 3}
    sweep = theory.svp_sweep([8, 20], [10, 60], n_jobs=2, verbose=True, **settings)
    cells = [
        [theory.svp_probability(n, d, n_jobs=1, **settings) for d in (10, 60)] for n in (8, 20)
    ]
    assert sweep.probability.tolist() == [[cell.probability for cell in row] for row in cells]
    assert sweep.probability[1, 0] == 0
    assert "360/360" in capsys.readouterr().err


@pytest.mark.parametrize(("n", "d"), [(5, 400), (10, 500), (30, 1200)])
def test_the_tail_bound_holds(n, d):
    failures = 1 - theory.svp_probability(n, d, trials=2000).probability
    assert failures <= theory.svp_failure_bound(n, d) < 1


def test_the_transition_sharpens_at_the_threshold():
    n = np.array([1e2, 1e4, 1e8, 1e16])
    below, above = (theory.svp_approximation(n, c * theory.svp_threshold(n)) for c in (0.8, 1.2))
    assert (np.diff(below) < 0).all()
    assert (np.diff(above) > 0).all()
    assert below[-1] < 1e-6 < 0.999 < above[-1]


@pytest.mark.parametrize("d", [200, 400, 1000])
def test_gardners_share_matches_the_svm(d):
    rng, svm = np.random.default_rng(d), LinearSVM(np.inf, fit_intercept=False)
    fits = (svm.fit(rng.standard_normal((200, d)), np.arange(200) % 2) for _ in range(20))
    share = np.mean([len(fit.support_) for fit in fits]) / 200
    assert share == pytest.approx(theory.support_share(200, d), abs=0.015)


@pytest.mark.parametrize(("fit_intercept", "d"), [(False, 3), (True, 2)])
def test_covers_count_is_exact(fit_intercept, d):
    X, separable = np.random.default_rng(0).standard_normal((7, d)), 0
    for pattern in range(1, 2**7 - 1):
        try:
            LinearSVM(np.inf, fit_intercept=fit_intercept).fit(X, pattern >> np.arange(7) & 1)
            separable += 1
        except NotSeparableError:
            pass
    try:  # the two labellings with one class
        LinearSVM(np.inf, fit_intercept=False).fit(np.r_[X, -X[:1]], [1] * 7 + [0])
        separable += 2
    except NotSeparableError:
        separable += 2 * fit_intercept
    assert separable / 2**7 == pytest.approx(theory.cover_probability(7, 3))


def test_the_bilevel_ensemble_has_three_regimes():
    both, middle, neither = (
        theory.bilevel_errors(300, 3, q, 0.3, trials=4) for q in (0.2, 1.2, 2.3)
    )
    assert max(both.regression_error, both.svm_error, middle.svm_error) < 0.1
    assert middle.regression_error > 0.8
    assert neither.svm_error > 0.45
    assert middle.svm_error == pytest.approx(middle.interpolator_error)


def test_bilevel_errors_match_a_test_set():
    rng, errors = np.random.default_rng(0), []
    deviations = theory.bilevel_spectrum(20, 1.8, 0.6, 0.4) ** 0.5
    for _ in range(150):
        X = rng.standard_normal((220, len(deviations))) * deviations
        svm = LinearSVM(np.inf, fit_intercept=False).fit(X[:20], X[:20, 0] > 0)
        errors.append(1 - svm.score(X[20:], X[20:, 0] > 0))
    found = theory.bilevel_errors(20, 1.8, 0.6, 0.4, trials=300)
    assert found.svm_error == pytest.approx(np.mean(errors), abs=0.015)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.svp_probability(1, 5), "n=1 is not valid"),
        (lambda: theory.svp_probability(10**6, 10**7), "at most 20000"),
        (lambda: theory.svp_probability(5, 0), "d=0 is not valid"),
        (lambda: theory.svp_probability(5), "d=None is not valid"),
        (lambda: theory.svp_probability(5, 9, distribution="normal"), "one of 'gaussian'"),
        (lambda: theory.svp_probability(5, 9, spectrum=[1, 2]), "2 entries, and d is 9"),
        (lambda: theory.svp_probability(5, spectrum=[1, -2]), "not negative"),
        (lambda: theory.svp_sweep([], [5]), "no cells"),
        (lambda: theory.svp_threshold([5, 0, 7]), "n=0 is not valid"),
        (lambda: theory.support_share(100, 10), "no hard margin"),
        (lambda: theory.cover_probability(2.5, 1), "whole numbers"),
        (lambda: theory.bilevel_regime(1, 1, 1), "not a bi-level ensemble"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
