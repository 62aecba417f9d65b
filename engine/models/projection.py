"""The space in which a vector system's vectors are compared."""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, unit_length

_NEAREST_SHARE = 0.2  # of the cohort


@dataclass(frozen=True)
class Space:
    """A projection that keeps what tells speakers apart, and background voices as seen through it."""

    mean: Floats  # (n_values,)
    matrix: Floats  # (n_dimensions, n_values)
    cohort: Floats  # (n_voices, n_dimensions)

    def project(self, vectors: Floats) -> Floats:
        """`(..., n_dimensions)`, of unit length."""
        return unit_length((vectors - self.mean) @ self.matrix.T)

    def place(self, vectors: Floats) -> Floats:
        """Project, and append the mean and deviation of each point's highest cosines with the cohort."""
        points = self.project(vectors)
        n_nearest = math.ceil(_NEAREST_SHARE * len(self.cohort))
        nearest = np.partition(points @ self.cohort.T, -n_nearest, axis=-1)[..., -n_nearest:]
        mean = nearest.sum(axis=-1, keepdims=True) / n_nearest
        nearest -= mean
        deviation = np.sqrt(np.vecdot(nearest, nearest) / n_nearest) + np.float32(1e-3)
        return np.concatenate([points, mean, deviation[..., None]], axis=-1)


def point_of(placed: Floats) -> Floats:
    return placed[..., :-2]


def normalized_cosines(models: Floats, probe: Floats) -> Floats:
    """Adaptive s-norm of placed vectors: how far a cosine stands out from each side's cohort."""
    cosines = np.vecdot(point_of(models), point_of(probe))
    return ((cosines - models[..., -2]) / models[..., -1] + (cosines - probe[-2]) / probe[-1]) / 2
