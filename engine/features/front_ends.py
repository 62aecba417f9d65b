"""Study A's features as settings, and a clip's features, each computed once."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import soxr

from engine.arrays import Floats, unit_length
from engine.audio.decoding import RATE
from engine.features.cepstra import delta, mfcc
from engine.features.frames import SFSR, STUDY_RATE, Analysis, cut_frames, energetic, pre_emphasize
from engine.features.prediction import decimate, lp_residual, lpcc, residual_phase
from engine.memo import Memo


class Features(Memo):
    """One signal, and whatever has been computed from it so far."""

    def __init__(self, samples: Floats) -> None:
        super().__init__()
        self.samples = samples

    def at_rate(self, rate: int) -> Floats:
        """The signal at 16 kHz, or at that halved any number of times."""
        if rate == RATE:
            return self.samples
        return self.once(rate, lambda: soxr.resample(self.at_rate(2 * rate), 2 * rate, rate))


@dataclass(frozen=True)
class Cepstra:
    """MFCC or LPCC. `derivatives` picks what is concatenated: 0 for the cepstra, 1 for Δ, 2 for ΔΔ."""

    kind: Literal["mfcc", "lpcc"] = "mfcc"
    derivatives: tuple[int, ...] = (0,)
    n_coefficients: int = 13
    n_filters: int = 35
    lp_order: int = 10
    pre_emphasis: float = 0.97

    def extract(self, features: Features, analysis: Analysis = SFSR) -> Floats:
        """`(n_frames, n_features)`, pooled over the analysis's streams."""
        key = (replace(self, derivatives=()), analysis)
        orders = features.once(key, lambda: self._all_orders(features.at_rate(STUDY_RATE), analysis))
        return np.hstack([orders[order] for order in self.derivatives])

    def _all_orders(self, samples: Floats, analysis: Analysis) -> list[Floats]:
        emphasized = pre_emphasize(samples, self.pre_emphasis)
        streams = []
        for size_ms, shift_ms in analysis.streams:
            plain, frames = cut_frames(
                np.stack([samples, emphasized]), rate=STUDY_RATE, size_ms=size_ms, shift_ms=shift_ms
            )
            cepstra, keep = self._of_frames(frames), energetic(plain)
            slopes, kept = delta(cepstra), cepstra[keep]
            streams.append((kept - kept.mean(axis=0), slopes[keep], delta(slopes)[keep]))
        return [np.concatenate(order) for order in zip(*streams, strict=True)]

    def _of_frames(self, frames: Floats) -> Floats:
        if self.kind == "lpcc":
            return lpcc(frames, order=self.lp_order, n_coefficients=self.n_coefficients)
        return mfcc(frames, rate=STUDY_RATE, n_filters=self.n_filters, n_coefficients=self.n_coefficients)


@dataclass(frozen=True)
class Residual:
    """Blocks of the LP residual (LPR) or of its phase (LPRP), scaled to unit length."""

    phase: bool = False
    decimation: int = 2
    block_ms: float = 3
    shift_ms: float = 1.5
    lp_order: int = 10

    def extract(self, features: Features, analysis: Analysis = SFSR) -> Floats:
        """`(n_blocks, block_length)`, pooled over the analysis's streams."""
        return np.concatenate([self._blocks(features, *stream) for stream in analysis.streams])

    def _blocks(self, features: Features, size_ms: float, shift_ms: float) -> Floats:
        def inverse_filter() -> Floats:
            frames = cut_frames(
                features.at_rate(STUDY_RATE), rate=STUDY_RATE, size_ms=size_ms, shift_ms=shift_ms
            )
            return lp_residual(frames[energetic(frames)], self.lp_order)

        residual = features.once(("residual", self.lp_order, size_ms, shift_ms), inverse_filter)
        signal = decimate(residual_phase(residual) if self.phase else residual, self.decimation)
        rate = STUDY_RATE // self.decimation
        blocks = cut_frames(signal, rate=rate, size_ms=self.block_ms, shift_ms=self.shift_ms)
        return unit_length(blocks.reshape(-1, blocks.shape[-1]))


FrontEnd = Cepstra | Residual

MFCC = Cepstra()
DELTA = Cepstra(derivatives=(1,))
DELTA_DELTA = Cepstra(derivatives=(2,))
LPR = Residual()
LPRP = Residual(phase=True, decimation=1)
