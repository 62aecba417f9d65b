"""Listen to a recording: is it speech, how much, in which band, and how good?"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from engine.arrays import Floats, Mask, Signal
from engine.audio.decoding import RATE, full_scale
from engine.audio.voice_activity import WINDOW, speech_probabilities
from engine.errors import BadAudio
from engine.features.cepstra import power_spectrum
from engine.features.prediction import lp_residual
from engine.memo import Memo

Band = Literal["wide", "narrow"]

MIN_SPEECH_SECONDS = 0.6
_FALSE_ALARM_SHARE = 0.025  # the detector mistakes a little of any long recording for speech
_WINDOW_SECONDS = WINDOW / RATE
_MAYBE_SPEECH, _SURELY_SPEECH = 0.3, 0.85
_ENOUGH_SPEECH_SECONDS, _TOO_CLIPPED_SHARE, _TOO_NOISY_DB = 2.0, 0.005, 15
_NARROW_BELOW_DB = -42


@dataclass(frozen=True, eq=False)
class Clip:
    """Speech at 16 kHz, the same whatever its level, DC offset and polarity were."""

    samples: Floats
    speech: Mask  # one value for each window of 32 ms
    band: Band
    snr_db: float  # of the loudest windows over the quietest; an estimate
    # An enrolment sample is first identified, to warn of a mix-up. This spares it a second analysis.
    memo: Memo = field(default_factory=Memo, init=False, repr=False)

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE

    @property
    def speech_seconds(self) -> float:
        return round(int(self.speech.sum()) * _WINDOW_SECONDS, 3)

    @property
    def speech_spans(self) -> list[tuple[float, float]]:
        return [(start, end) for start, end in np.round(_runs(self.speech) * _WINDOW_SECONDS, 3).tolist()]

    @property
    def warnings(self) -> list[tuple[str, str]]:
        """What would make this a better enrolment sample, as codes and advice."""
        found = []
        if self.speech_seconds < _ENOUGH_SPEECH_SECONDS:
            advice = (
                f"The clip holds only {self.speech_seconds:.1f} s of speech. Add a sample of 3 s or more."
            )
            found.append(("little_speech", advice))
        at_limits = (self.samples > 0.99 * self.samples.max()) | (self.samples < 0.99 * self.samples.min())
        if at_limits.mean() > _TOO_CLIPPED_SHARE:
            found.append(
                ("clipping", "The recording is clipped. Lower the gain, or move from the microphone.")
            )
        if self.snr_db < _TOO_NOISY_DB:
            found.append(
                ("noise", "The recording is noisy. Record somewhere quieter, or nearer the microphone.")
            )
        return found

    def without_pauses(self, margin_windows: int = 8) -> Floats:
        """The samples within a margin of speech, so that long silences count for nothing."""
        spread = np.convolve(np.append(self.speech, False), np.ones(2 * margin_windows + 1))
        near_speech = spread[margin_windows:-margin_windows] > 0
        return self.samples[np.repeat(near_speech, WINDOW)[: len(self.samples)]]


def listen(samples: Signal) -> Clip:
    """Refuse a recording that doesn't hold enough speech."""
    seconds = len(samples) / RATE
    if seconds < MIN_SPEECH_SECONDS:
        raise BadAudio("too_short", f"The audio lasts {seconds:.1f} s. Send at least a second of speech.")
    upright = with_upright_pulses(full_scale(samples))
    windows = _windows(upright)
    power = windows.var(axis=1)
    # The detector minds the level, and one click would set the peak: go by the loud windows instead.
    loud, quiet = np.percentile(power, [90, 5])
    gain = np.float32(0.12 / np.sqrt(max(loud, power.max() / 100, 1e-10)))
    spectra = power_spectrum(windows * np.hanning(WINDOW).astype(np.float32), WINDOW)
    detector_rate = RATE if _band(spectra) == "wide" else RATE // 2
    speech = _speech_windows(speech_probabilities(upright * gain, detector_rate))
    speech_seconds = speech.sum() * _WINDOW_SECONDS
    if not speech_seconds:
        raise BadAudio("no_speech", "The audio holds no speech, only silence, noise or music.")
    if speech_seconds < MIN_SPEECH_SECONDS + _FALSE_ALARM_SHARE * seconds:
        raise BadAudio(
            "no_speech", f"The audio holds only {speech_seconds:.1f} s of speech. Send at least a second."
        )
    snr_db = 10 * np.log10(power[speech].mean() / max(quiet, 1e-9) + 1e-3)
    return Clip(upright, speech, _band(spectra[speech]), float(snr_db))


def with_upright_pulses(samples: Floats) -> Floats:
    """Invert a signal whose glottal pulses point down, which shows as a negative skew of its LP residual."""
    windows = _windows(samples)
    power = windows.var(axis=1)
    residual = lp_residual(windows[power >= 0.1 * power.mean()], 12)[:, 12:]
    squares = residual * residual
    skew = np.einsum("ij,ij->i", squares, residual) / (squares.sum(axis=1) + 1e-12) ** 1.5
    return -samples if skew.sum() < 0 else samples


def _windows(samples: Floats) -> Floats:
    return samples[: len(samples) // WINDOW * WINDOW].reshape(-1, WINDOW)


def _runs(mask: Mask) -> np.ndarray:
    """`(n_runs, 2)`: where each run of true values starts and stops."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _speech_windows(probabilities: Floats) -> Mask:
    """A stretch that may be speech counts only if part of it surely is, which rules out most noises."""
    speech = probabilities > _MAYBE_SPEECH
    for start, stop in _runs(speech):
        speech[start:stop] = (probabilities[start:stop] > _SURELY_SPEECH).sum() >= 2
    return speech


def _band(spectra: Floats) -> Band:
    """Telephone audio has nothing above 4 kHz or, after crude upsampling, a gap there."""
    levels_db, bins_hz = 10 * np.log10(spectra.mean(axis=0) + 1e-14), np.fft.rfftfreq(WINDOW, 1 / RATE)
    voice, gap, above = (
        np.median(levels_db[(bins_hz >= low) & (bins_hz <= high)])
        for low, high in [(1500, 3200), (3900, 4100), (4300, 6000)]
    )
    return "narrow" if min(gap, above) - voice < _NARROW_BELOW_DB else "wide"
