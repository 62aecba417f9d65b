"""Learn the projections in which vectors are compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg
from sklearn.utils.extmath import randomized_svd

from engine.arrays import Arrays, Floats, Indices, Mask, unit_length
from engine.models.projection import Space
from engine.systems import JOINT, NETWORK

_DIMENSIONS, _NUISANCE_RANK, _COHORT_SIZE = 128, 100, 500
_NETWORK_NUISANCE_RANK, _NETWORK_COHORT_SIZE = 60, 1500
_JOINT_DIMENSIONS, _JOINT_SHRINKAGE, _JOINT_COHORT_SIZE = 576, 0.5, 1000


@dataclass(frozen=True)
class Examples:
    """Vectors of many recordings. A speaker played faster or slower counts as another voice."""

    vectors: Arrays  # by system, `(n_recordings, n_values)`
    speakers: Indices
    voices: Indices

    @classmethod
    def of(cls, rows: Sequence[tuple[Arrays, int, int]]) -> "Examples":
        vectors, *labels = zip(*rows, strict=True)
        stacked = {name: np.array([each[name] for each in vectors]) for name in vectors[0]}
        return cls(stacked, *map(np.array, labels))

    def joined(self, spaces: Mapping[str, Space]) -> "Examples":
        """The joint system's vectors: each system's points, end to end."""
        points = [spaces[name].project(vectors) for name, vectors in self.vectors.items()]
        return Examples({JOINT: np.hstack(points)}, self.speakers, self.voices)

    def space(self, name: str, allowed: Mask) -> Space:
        """A space learned from the speakers that `allowed` marks."""
        rows = allowed[self.speakers]
        vectors = self.vectors[name][rows].astype(np.float32)
        mean = vectors.mean(axis=0)
        vectors -= mean
        _, labels, counts = np.unique(self.voices[rows], return_inverse=True, return_counts=True)
        centres = np.array([vectors[labels == label].mean(axis=0) for label in range(len(counts))])
        learn, cohort_size = _RECIPES.get(name, (_voice_directions, _COHORT_SIZE))
        matrix = learn(centres, vectors - centres[labels])
        # Every voice has the same chance, so that those who speak most don't fill the cohort.
        cohort = np.random.default_rng(0).choice(
            len(labels), min(cohort_size, len(labels)), replace=False, p=1 / counts[labels] / len(counts)
        )
        return Space(mean, matrix, unit_length(vectors[cohort] @ matrix.T))


def _voice_directions(centres: Floats, deviations: Floats) -> Floats:
    """Damp the directions in which one voice varies, then keep those in which voices differ."""
    nuisances, gains = _nuisances(deviations, _NUISANCE_RANK)
    n_dimensions = min(_DIMENSIONS, centres.shape[1] // 3)
    _, kept = _principal_axes(unit_length(_scaled_along(centres, nuisances, gains)), n_dimensions)
    return _scaled_along(kept, nuisances, gains)


def _every_direction(centres: Floats, deviations: Floats) -> Floats:
    """The network knows more voices than any background does, so it is damped gently and loses nothing."""
    nuisances, gains = _nuisances(deviations, _NETWORK_NUISANCE_RANK)
    return _scaled_along(np.eye(centres.shape[1], dtype=np.float32), nuisances, np.sqrt(gains))


def _discriminants(centres: Floats, deviations: Floats) -> Floats:
    """LDA, the best direction first. What one system hears of a channel cancels it in another."""
    between, within = (rows.T @ rows / len(rows) for rows in (centres, deviations))
    within += _JOINT_SHRINKAGE * within.diagonal().mean() * np.eye(len(within), dtype=np.float32)
    ratios, axes = scipy.linalg.eigh(between, within)
    best = np.argsort(-ratios)[: min(_JOINT_DIMENSIONS, len(centres) - 1)]
    ratios = ratios[best].clip(0)
    # Weak directions are mostly noise, and the strongest tell only men from women.
    weighted: Floats = axes[:, best] * ratios**0.5 / (1 + ratios) ** 0.75
    return np.ascontiguousarray(weighted.T)


_RECIPES = {NETWORK: (_every_direction, _NETWORK_COHORT_SIZE), JOINT: (_discriminants, _JOINT_COHORT_SIZE)}


def _nuisances(deviations: Floats, rank: int) -> tuple[Floats, Floats]:
    """The axes along which a voice varies most, and the gains that would level them."""
    spreads, axes = _principal_axes(deviations, min(rank, len(deviations) // 8 + 1, deviations.shape[1] // 3))
    return axes, spreads[-1] / spreads


def _scaled_along(rows: Floats, axes: Floats, gains: Floats) -> Floats:
    return rows + (rows @ axes.T * (gains - 1)) @ axes


def _principal_axes(rows: Floats, rank: int) -> tuple[Floats, Floats]:
    _, spreads, axes = randomized_svd(
        rows, min(rank, *rows.shape), n_iter=2, power_iteration_normalizer="LU", random_state=0
    )
    return spreads, axes
