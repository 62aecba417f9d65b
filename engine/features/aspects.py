"""Front ends of the vector systems. Each looks at another aspect of the voice, so their errors differ."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from engine.arrays import Floats, unit_length
from engine.features.cepstra import cosine_basis, delta, mel_filters, power_spectrum
from engine.features.frames import cut_frames, pre_emphasize
from engine.features.front_ends import Features
from engine.features.prediction import lp_residual


@dataclass(frozen=True)
class BandCepstra:
    """Loudness and cepstra of one stretch of the spectrum, and the Δ of the first few."""

    rate: int
    size_ms: float
    band_hz: tuple[float, float]
    n_filters: int
    n_coefficients: int
    n_deltas: int
    shift_ms: float = 10
    corner_hz: float = 700
    floor_db: float = -60  # against the mean energy; a high floor hides noise
    subtract_mean: bool = False  # loses the microphone's colour, and the voice's with it

    def extract(self, features: Features) -> Floats:
        plain = replace(self, subtract_mean=False)
        frames = features.once(plain, lambda: plain._frames(features))
        if not self.subtract_mean:
            return frames
        mean = frames.mean(axis=0)
        mean[self.n_coefficients + 1 :] = 0
        return frames - mean

    def _frames(self, features: Features) -> Floats:
        def spectra() -> Floats:
            emphasized = pre_emphasize(features.at_rate(self.rate), 0.97)
            frames = cut_frames(emphasized, rate=self.rate, size_ms=self.size_ms, shift_ms=self.shift_ms)
            return power_spectrum(frames, 1 << (frames.shape[1] - 1).bit_length())

        power = features.once(("spectra", self.rate, self.size_ms, self.shift_ms), spectra)
        low_hz, high_hz = self.band_hz
        n_fft = 2 * (power.shape[1] - 1)
        energies = power @ mel_filters(
            self.n_filters,
            rate=self.rate,
            n_fft=n_fft,
            low_hz=low_hz,
            high_hz=high_hz,
            corner_hz=self.corner_hz,
        )
        energies += 10 ** (self.floor_db / 10) * energies.mean() + 1e-20
        cepstra = np.log(energies, out=energies) @ _loudness_and_cepstra(self.n_filters, self.n_coefficients)
        cepstra[:, 0] -= cepstra[:, 0].mean()
        return np.hstack([cepstra, delta(cepstra[:, : self.n_deltas])])


@cache
def _loudness_and_cepstra(n_filters: int, n_coefficients: int) -> Floats:
    return np.insert(cosine_basis(n_filters, n_coefficients), 0, 8 / n_filters, axis=1)


@dataclass(frozen=True)
class Pulses:
    """The shape of the LP residual around each frame's strongest glottal pulse: LPR, aligned in time."""

    rate: int
    lp_order: int
    reach: int  # samples on either side of the pulse
    size_ms: float = 25

    def extract(self, features: Features) -> Floats:
        frames = cut_frames(features.at_rate(self.rate), rate=self.rate, size_ms=self.size_ms, shift_ms=10)
        residual = lp_residual(frames, self.lp_order)
        starts = residual[:, self.reach : -self.reach].argmax(axis=1)
        return unit_length(np.take_along_axis(residual, starts[:, None] + np.arange(2 * self.reach), axis=1))
