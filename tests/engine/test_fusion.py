import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

from engine.fusion.calibration import Calibration
from engine.fusion.decision import is_close_call, probabilities, reason_to_withhold, threshold_for
from engine.fusion.linear import Fusion
from engine.fusion.logistic import fit_logistic
from engine.models.projection import Space, normalized_cosines

STRANGERS = norm(-4.5, 3)  # the ratios of two unit Gaussians that lie 3 apart


@pytest.fixture(scope="module")
def calibration():
    return Calibration.of_strangers(STRANGERS.rvs(400_000, random_state=0))


def test_logistic_regression_agrees_with_scikit_learn(rng):
    is_target = rng.random(4000) < 0.3
    inputs = rng.normal(size=(4000, 3)) + np.outer(is_target, [2, -1, 0.5])
    shares = np.where(is_target, 0.05 / is_target.sum(), 0.95 / (~is_target).sum())
    oracle = LogisticRegression(C=1e12, tol=1e-10).fit(inputs, is_target, sample_weight=shares)

    weights, offset = fit_logistic(inputs, is_target, shrinkage=0)
    assert_allclose(weights, oracle.coef_[0], atol=0.01)
    assert offset == pytest.approx(oracle.intercept_[0] - math.log(0.05 / 0.95), abs=0.01)
    assert fit_logistic(inputs, is_target, non_negative=True)[0][1] == 0


def test_fusion_trusts_each_system_where_it_works(rng):
    n = 20_000
    is_target, noisy = rng.random(n) < 0.2, rng.random(n) < 0.5
    scores = rng.normal(size=(n, 2)) + 3 * is_target[:, None] * np.column_stack([~noisy, noisy])
    probe_quality, model_quality = np.column_stack([noisy, np.zeros(n)]), np.zeros((n, 2))

    fusion = Fusion.fit(scores, probe_quality, model_quality, is_target, np.ones(n))
    true_ratios = 3 * np.where(noisy, scores[:, 1], scores[:, 0]) - 4.5
    assert np.abs(fusion.apply(scores, probe_quality, model_quality) - true_ratios).mean() < 0.35


def test_a_refit_recovers_the_true_ratios(rng):
    refit = Calibration.fit(rng.normal(3, 1, 5000), rng.normal(0, 1, 50_000))
    assert_allclose(refit.apply(np.array([0.0, 1.5, 3.0])), [-4.5, 0, 4.5], atol=0.25)


@pytest.mark.parametrize("n_speakers", [1, 10, 69])
def test_the_threshold_names_the_asked_share_of_strangers(calibration, n_speakers):
    named = 1 - STRANGERS.cdf(calibration.threshold(n_speakers, 0.01)) ** n_speakers
    assert named == pytest.approx(0.01, rel=0.3)


def test_past_the_measured_rates_the_threshold_errs_on_the_safe_side(calibration):
    assert 1 - STRANGERS.cdf(calibration.threshold(100_000, 0.01)) ** 100_000 < 0.01


@pytest.mark.parametrize("shift", [4, 10])
def test_a_channel_that_lifts_every_score_does_not_get_strangers_named(calibration, shift):
    probes = STRANGERS.rvs((2000, 20), random_state=1) + shift
    named = [scores.max() >= threshold_for(scores, 20, 0.01, calibration) for scores in probes]
    assert np.mean(named) < 0.1
    assert (probes.max(axis=1) >= calibration.threshold(20, 0.01)).mean() > 0.3  # with a fixed one


def test_one_voice_under_two_names_does_not_raise_the_threshold(calibration):
    for scores in [15, 14], [15, 14, -5], [15, 14, -5, -6]:
        threshold = threshold_for(np.array(scores), len(scores), 0.01, calibration)
        assert threshold == calibration.threshold(len(scores), 0.01)


@pytest.mark.parametrize(
    ("scores", "reason"),
    [
        ([9, 5], None),
        ([9, 8], "ambiguous"),
        ([4.5, 3.5], None),
        ([3, 2], "below_threshold"),
        ([5, 9], "ambiguous"),
    ],
)
def test_reasons(scores, reason):
    assert reason_to_withhold(np.array(scores), threshold=4) == reason


@pytest.mark.parametrize(
    ("scores", "close"),
    [
        ([9], False),
        ([9, 5], False),
        ([2, -1], False),
        ([4.2], True),
        ([1, 3.8], True),
        ([9, 6.8], True),
        ([5, 3.9], True),
        ([1, 0.8], True),
    ],
)
def test_a_call_is_close_when_a_small_change_could_alter_the_answer(scores, close):
    assert is_close_call(np.array(scores), threshold=4) == close


def test_probabilities_worked_out_on_paper():
    scores = np.log([6, 2])
    assert_allclose(probabilities(scores, 2, closed_set=False), [0.6, 0.2])
    assert_allclose(probabilities(scores, 2, closed_set=True), [0.75, 0.25])


def test_adaptive_s_norm_agrees_with_the_obvious_way(rng):
    def unit(rows):
        return rows / np.linalg.norm(rows, axis=-1, keepdims=True)

    space = Space(rng.normal(size=30), rng.normal(size=(8, 30)), unit(rng.normal(size=(300, 8))))
    model, probe = rng.normal(size=(2, 30))
    points = [unit(space.matrix @ (vector - space.mean)) for vector in (model, probe)]
    nearest = [np.sort(space.cohort @ point)[-60:] for point in points]
    expected = np.mean([(points[0] @ points[1] - top.mean()) / (top.std() + 1e-3) for top in nearest])
    assert_allclose(normalized_cosines(space.place(model[None]), space.place(probe)), [expected], rtol=1e-6)
