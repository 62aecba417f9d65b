import copy
from itertools import pairwise

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax
from scipy.stats import norm
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.mixture import GaussianMixture

from engine.models.classifiers import train_classifier
from engine.models.codebook import (
    frame_ratios,
    k_means,
    nearest_codevectors,
    nearest_distances,
    random_frames,
)
from engine.models.gmm import Gmm, adapt_means, em_step, log_likelihood_ratios, train_gmm
from engine.models.kohonen import train_lvq, train_som
from engine.models.pooling import Covariance
from engine.models.vq import fuzzy_c_means, train_fvq, train_vq

CENTRES = np.array([[-9, -8], [-4, -3], [4, 3], [9, 8]], np.float32)


@pytest.fixture
def frames(rng):
    return rng.normal(size=(2500, 5)).astype(np.float32)


@pytest.fixture
def clusters(rng):
    """Four clusters with a mean of exactly zero, as after cepstral mean subtraction."""
    half = (np.repeat(CENTRES[:2], 200, axis=0) + rng.normal(0, 0.5, (400, 2))).astype(np.float32)
    return np.vstack([half, -half])


@pytest.fixture
def ubm(rng):
    arrays = rng.dirichlet(np.full(8, 5)), rng.normal(size=(8, 5)), rng.uniform(0.5, 2, (8, 5))
    return Gmm(*(array.astype(np.float32) for array in arrays))


def slow_log_joint(gmm, frames):
    densities = norm.logpdf(frames, gmm.means[:, None], np.sqrt(gmm.variances)[:, None]).sum(axis=2)
    return densities + np.log(gmm.weights)[:, None]


@pytest.mark.parametrize("shape", [(1, 1), (600, 5), (1100, 13), (50, 27)])
def test_nearest_codevectors_match_scipy(shape, rng):
    frames = rng.normal(size=shape).astype(np.float32)
    codebooks = [rng.normal(size=(size, shape[1])).astype(np.float32) for size in (1, 7, 300)]
    expected = [cdist(frames, codebook).min(axis=1) for codebook in codebooks]
    assert_allclose(nearest_distances(frames, codebooks), expected, atol=1e-4)
    assert_array_equal(nearest_codevectors(frames, codebooks[1]), cdist(frames, codebooks[1]).argmin(axis=1))


def test_frames_vote_for_the_best_speaker_and_split_ties():
    scores = np.array([[3, 0, 1, 5], [1, 2, 0, 5], [2, 1, 0, 0]])
    assert_allclose(frame_ratios(scores), [2.5 / 4, 1.5 / 4, 0])


def test_k_means_matches_scikit_learn(frames):
    expected = KMeans(6, init=frames[:6], n_init=1, max_iter=4, tol=0).fit(frames).cluster_centers_
    assert_allclose(k_means(frames, frames[:6], n_iterations=4), expected, atol=1e-4)


@pytest.mark.parametrize("train", [train_vq, train_fvq])
def test_splitting_finds_clusters_around_a_mean_of_zero(train, clusters):
    assert_allclose(np.sort(train(clusters, size=4), axis=0), CENTRES, atol=0.15)


@pytest.mark.parametrize("train", [train_vq, train_fvq])
def test_larger_codebooks_fit_better(train, frames):
    codebooks = [train(frames, size=size) for size in (1, 2, 5, 16, 24)]
    assert [len(codebook) for codebook in codebooks] == [1, 2, 5, 16, 24]
    assert (np.diff(nearest_distances(frames, codebooks).mean(axis=1)) < 0).all()


@pytest.mark.parametrize("train", [train_vq, train_fvq])
def test_a_codebook_may_be_larger_than_its_frames(train, frames):
    assert nearest_distances(frames[:3], [train(frames[:3], size=16)]).max() < 0.01


def test_fuzzy_c_means_follows_bezdeks_update(frames, rng):
    codebook = rng.normal(size=(4, 5)).astype(np.float32)
    distances = cdist(codebook, frames)
    memberships = np.array([1 / ((own / distances) ** (2 / 0.4)).sum(axis=0) for own in distances])
    expected = [np.average(frames, axis=0, weights=row**1.4) for row in memberships]
    assert_allclose(fuzzy_c_means(frames, codebook, exponent=1.4, n_iterations=1), expected, atol=1e-4)


def test_som_follows_kohonens_rule(frames, rng):
    same_rng = copy.deepcopy(rng)
    codebook = random_frames(frames, 12, same_rng).astype(float)
    lattice = np.array([(row, column) for row in range(3) for column in range(4)])
    for step, draw in enumerate(same_rng.integers(len(frames), size=240)):
        remaining = 1 - step / 240
        offsets = lattice - lattice[cdist(frames[[draw]], codebook).argmin()]
        pull = 0.06 * remaining * np.exp(-(offsets**2).sum(axis=1) / (2 * remaining**2))
        pull[np.abs(offsets).max(axis=1) > 3 * remaining] = 0
        codebook += pull[:, None] * (frames[draw] - codebook)
    assert_allclose(train_som(frames, size=12, rng=rng, steps_per_vector=20), codebook, atol=1e-4)


def test_lvq_attracts_a_speakers_own_frames_and_repels_the_others(frames, rng):
    speakers, owners = (frames[:, 0] > 0).astype(int), np.arange(6) % 2
    codebook = frames[:6].astype(float)
    for step, draw in enumerate(copy.deepcopy(rng).integers(len(frames), size=300)):
        winner = cdist(frames[[draw]], codebook).argmin()
        sign = 1 if owners[winner] == speakers[draw] else -1
        codebook[winner] += sign * 0.05 * (1 - step / 300) * (frames[draw] - codebook[winner])
    assert_allclose(
        train_lvq(frames[:6], owners, frames, speakers, n_steps=300, rng=rng), codebook, atol=1e-4
    )


def test_gmm_likelihoods_match_scipy(ubm, frames):
    joint = slow_log_joint(ubm, frames)
    assert_allclose(ubm.log_likelihoods(frames), logsumexp(joint, axis=0), atol=1e-4)
    assert_allclose(ubm.posteriors(frames), softmax(joint, axis=0), atol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_em_step_matches_scikit_learn(ubm, frames):
    weights = ubm.weights.astype(float)
    start = {
        "weights_init": weights / weights.sum(),
        "means_init": ubm.means,
        "precisions_init": 1 / ubm.variances,
    }
    expected = GaussianMixture(8, covariance_type="diag", max_iter=1, reg_covar=0, **start).fit(
        frames.astype(float)
    )
    found = em_step(ubm, frames, variance_floor=np.zeros(5, np.float32))
    assert_allclose(found.weights, expected.weights_, atol=1e-5)
    assert_allclose(found.means, expected.means_, atol=1e-4)
    assert_allclose(found.variances, expected.covariances_, atol=1e-4)


def test_em_never_loses_likelihood(frames):
    gmms = [train_gmm(frames, size=8, rng=np.random.default_rng(0), n_iterations=n) for n in range(8)]
    likelihoods = [gmm.log_likelihoods(frames).mean() for gmm in gmms]
    assert all(later > earlier for earlier, later in pairwise(likelihoods))


def test_map_adaptation_moves_each_mean_by_alpha(ubm, frames):
    posteriors = softmax(slow_log_joint(ubm, frames[:100]), axis=0)
    counts = posteriors.sum(axis=1, keepdims=True)
    alpha = counts / (counts + 16)
    expected = alpha * (posteriors @ frames[:100] / counts) + (1 - alpha) * ubm.means
    assert_allclose(adapt_means(ubm, frames[:100], relevance=16), expected, atol=1e-4)


@pytest.mark.parametrize("n_top", [1, 3, 8, 20])
def test_likelihood_ratios_use_the_ubms_best_components(ubm, frames, rng, n_top):
    adapted = (ubm.means + rng.normal(0, 0.3, (3, 8, 5))).astype(np.float32)
    joint = slow_log_joint(ubm, frames)
    top = np.argsort(-joint, axis=0)[:n_top]

    def likelihoods(means):
        own = slow_log_joint(Gmm(ubm.weights, means, ubm.variances), frames)
        return logsumexp(np.take_along_axis(own, top, axis=0), axis=0)

    expected = [likelihoods(means) - likelihoods(ubm.means) for means in adapted]
    assert_allclose(log_likelihood_ratios(ubm, adapted, frames, n_top=n_top), expected, atol=1e-3)


@pytest.mark.parametrize("kind", ["lda", "pca_lda", "network"])
@pytest.mark.parametrize("n_speakers", [2, 4])
def test_classifiers_give_log_posteriors_that_name_the_speaker(kind, n_speakers, rng):
    speakers = np.repeat(np.arange(n_speakers), 30)
    vectors = CENTRES[speakers] + rng.normal(size=(len(speakers), 2))
    classify = train_classifier(kind, vectors, speakers, n_components=1)
    scores = np.array([classify(centre) for centre in CENTRES[:n_speakers]])
    assert scores.argmax(axis=1).tolist() == list(range(n_speakers))
    assert_allclose(logsumexp(scores, axis=1), 0, atol=1e-6)


def test_covariance_pooling_is_a_matrix_logarithm_that_ignores_a_constant_colour(frames, rng):
    pooling, clip = Covariance(), frames[:200]
    learned = pooling.learn(frames, rng)
    covariance = np.cov((clip @ learned["whitening"]).T, bias=True)
    expected = scipy.linalg.logm(covariance + pooling.floor * np.eye(len(covariance)))
    coloured = clip + rng.normal(size=clip.shape[1])
    assert_allclose(pooling.pool(coloured, learned), expected[np.tril_indices(len(expected))], atol=1e-4)


def test_lda_gives_no_head_start_to_a_speaker_with_more_audio(rng):
    speakers = np.repeat([0, 1], [200, 20])
    vectors = rng.normal(size=(220, 2)) + speakers[:, None]
    midpoint = LinearDiscriminantAnalysis().fit(vectors, speakers).means_.mean(axis=0)
    assert_allclose(train_classifier("lda", vectors, speakers, n_components=2)(midpoint), np.log([0.5, 0.5]))
