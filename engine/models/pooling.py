"""Ways to reduce a clip's frames to one vector."""

from dataclasses import asdict, dataclass

import numpy as np

from engine.arrays import Arrays, Floats
from engine.models.gmm import Gmm, adapt_means, train_gmm


@dataclass(frozen=True)
class Moments:
    """Study B's mean of each coefficient, and the log of its deviation."""

    def learn(self, background_frames: Floats, rng: np.random.Generator) -> Arrays:
        return {"spread": background_frames.std(axis=0)}

    def pool(self, frames: Floats, learned: Arrays) -> Floats:
        scaled = frames / learned["spread"]
        return np.concatenate([scaled.mean(axis=0), np.log(scaled.std(axis=0) + 1e-3)])


@dataclass(frozen=True)
class Covariance:
    """How the coefficients vary together. A microphone only shifts them, so it leaves this alone."""

    floor: float = 0.15  # a short clip says nothing of the directions in which it hardly varied

    def learn(self, background_frames: Floats, rng: np.random.Generator) -> Arrays:
        variances, axes = np.linalg.eigh(np.cov(background_frames.T))
        return {"whitening": (axes / np.sqrt(variances + 1e-6)).astype(np.float32)}

    def pool(self, frames: Floats, learned: Arrays) -> Floats:
        """The lower triangle of the matrix's logarithm."""
        white = (frames - frames.mean(axis=0)) @ learned["whitening"]
        variances, axes = np.linalg.eigh(white.T @ white / len(white))
        logarithm: Floats = axes * np.log(variances + self.floor) @ axes.T
        return logarithm[np.tri(len(axes), dtype=np.bool_)]


@dataclass(frozen=True)
class Supervector:
    """How far MAP adaptation moves each mean of a UBM, scaled so that distance approximates divergence."""

    size: int
    relevance: float = 3

    def learn(self, background_frames: Floats, rng: np.random.Generator) -> Arrays:
        return asdict(train_gmm(background_frames, size=self.size, rng=rng))

    def pool(self, frames: Floats, learned: Arrays) -> Floats:
        ubm = Gmm.of(learned)
        shifts = adapt_means(ubm, frames, relevance=self.relevance) - ubm.means
        return (shifts * np.sqrt(ubm.weights[:, None] / ubm.variances)).ravel()


Pooling = Moments | Covariance | Supervector
