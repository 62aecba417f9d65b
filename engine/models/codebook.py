"""Comparing frames with codebooks, `(n_codevectors, n_features)` each."""

import math
from collections.abc import Sequence

import numpy as np

from engine.arrays import Floats, Indices
from engine.compiled import compiled

_CHUNK_FRAMES = 512  # stays in the processor's cache
_GROUP = 13  # features in one unrolled step, which is all of Study A's cepstra


def nearest_distances(frames: Floats, codebooks: Sequence[Floats]) -> Floats:
    """`(n_codebooks, n_frames)`: the Euclidean distance from each frame to each codebook's nearest vector."""
    stacked = np.concatenate(codebooks, dtype=np.float32)
    bounds = np.cumsum([0, *map(len, codebooks)])
    squared = np.empty((len(codebooks), len(frames)), np.float32)
    for start in range(0, len(frames), _CHUNK_FRAMES):
        chunk = frames[start : start + _CHUNK_FRAMES]
        columns = np.zeros((math.ceil(frames.shape[1] / _GROUP) * _GROUP, len(chunk)), np.float32)
        columns[: frames.shape[1]] = -2 * chunk.T
        squared[:, start : start + _CHUNK_FRAMES] = _least_terms(columns, stacked, bounds)
    squared += np.einsum("ij,ij->i", frames, frames)
    return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)


def nearest_codevectors(frames: Floats, codebook: Floats) -> Indices:
    """The index of each frame's nearest codevector."""
    closeness = frames @ codebook.T
    closeness -= np.einsum("ij,ij->i", codebook, codebook) / 2
    return closeness.argmax(axis=1)


def k_means(frames: Floats, codebook: Floats, *, n_iterations: int = 10) -> Floats:
    """Refine a codebook by Lloyd's algorithm. A codevector that wins no frame stays where it is."""
    for _ in range(n_iterations):
        winners = nearest_codevectors(frames, codebook)
        counts = np.bincount(winners, minlength=len(codebook))[:, None]
        sums = np.column_stack([np.bincount(winners, column, len(codebook)) for column in frames.T])
        codebook = np.where(counts > 0, sums / np.maximum(counts, 1), codebook).astype(np.float32)
    return codebook


def random_frames(frames: Floats, size: int, rng: np.random.Generator) -> Floats:
    return frames[rng.choice(len(frames), size, replace=len(frames) < size)]


def frame_ratios(frame_scores: Floats) -> Floats:
    """Each speaker's share of the frames' votes, from `(n_speakers, n_frames)` where higher is better."""
    best = frame_scores == frame_scores.max(axis=0)
    return (best / best.sum(axis=0)).mean(axis=1)


@compiled
def _least_terms(columns: Floats, stacked: Floats, bounds: Indices) -> Floats:
    """Each codebook's least |c|² - 2c·x for each column -2x.

    With so few features, this is twice as fast as a matrix product. Two codevectors share each load.
    """
    n_padded, n_frames = columns.shape
    least = np.full((len(bounds) - 1, n_frames), 1e37, np.float32)
    pair, sums = np.zeros((2, n_padded), np.float32), np.empty((2, n_frames), np.float32)
    ones, others = sums[0], sums[1]
    for book in range(len(least)):
        best = least[book]
        for first in range(bounds[book], bounds[book + 1], 2):
            for side in range(2):
                vector, norm = stacked[min(first + side, bounds[book + 1] - 1)], np.float32(0)
                for feature in range(len(vector)):
                    pair[side, feature] = vector[feature]
                    norm += vector[feature] ** 2
                sums[side] = norm
            for start in range(0, n_padded, _GROUP):
                one, other, rows = pair[0, start:], pair[1, start:], columns[start:]
                for frame in range(n_frames):
                    one_sum, other_sum = ones[frame], others[frame]
                    for feature in range(_GROUP):
                        one_sum += one[feature] * rows[feature, frame]
                        other_sum += other[feature] * rows[feature, frame]
                    ones[frame], others[frame] = one_sum, other_sum
            for frame in range(n_frames):
                best[frame] = min(best[frame], min(ones[frame], others[frame]))
    return least
