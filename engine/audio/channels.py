"""Simulated channels: telephones, noise, rooms and microphones. Signals are at 16 kHz."""

import io
from functools import lru_cache

import av
import numpy as np
import soxr

from engine.arrays import Floats, Signal
from engine.audio.decoding import RATE, decode, full_scale

TELEPHONE_BAND_HZ = (300, 3400)
_TELEPHONE_RATE = 8_000
_MU = 255


def telephone(samples: Signal, *, band_hz: tuple[float, float] = TELEPHONE_BAND_HZ, order: int = 4) -> Floats:
    """A Butterworth band-pass, then 8-bit µ-law at 8 kHz, and back to 16 kHz."""
    narrow = soxr.resample(full_scale(samples), RATE, _TELEPHONE_RATE)
    n_fft = _fft_length(len(narrow) + 1024)
    narrow = full_scale(_filtered(narrow, _band_pass(n_fft, band_hz, order), n_fft))
    levels = np.rint(127 * np.log1p(_MU * np.abs(narrow)) / np.float32(np.log1p(_MU)))
    decoded = np.copysign(np.expm1(levels * np.float32(np.log1p(_MU) / 127)) / _MU, narrow)
    wide: Floats = soxr.resample(decoded, _TELEPHONE_RATE, RATE)
    return np.pad(wide, (0, 1))[: len(samples)]


def add_noise(samples: Signal, noise: Signal, snr_db: float) -> Floats:
    """Mix at a ratio of mean powers. The noise repeats if it is short."""
    speech, noise = full_scale(samples), full_scale(np.resize(noise.astype(np.float32), len(samples)))
    gain = speech.std() / max(noise.std(), 1e-9) * 10 ** (-snr_db / 20)
    return full_scale(speech + gain * noise)


def synthetic_noise(n_samples: int, rng: np.random.Generator) -> Floats:
    """Noise of a random colour, from rumble to hiss, that may swell or crackle."""
    n_fft = _fft_length(n_samples)
    noise = rng.standard_normal(n_fft, np.float32)
    if rng.random() < 0.2:
        noise *= 1 + 15 * np.repeat(rng.random(n_fft // 32) < 0.01, 32).astype(np.float32)
    octaves = np.log2(np.maximum(np.fft.rfftfreq(n_fft, 1 / RATE), rng.uniform(50, 800)))
    gains_db = rng.uniform(-7, 0.5) * (octaves - 10) + _smooth_curve(len(octaves), 10, rng) * 3
    noise = _filtered(noise, 10 ** (gains_db / 20), n_fft)[:n_samples]
    swell_db = _smooth_curve(n_samples, 2 + n_samples // RATE, rng) * rng.uniform(0, 3)
    return full_scale(noise * 10 ** (swell_db / 20))


def another_room(samples: Signal, rng: np.random.Generator) -> Floats:
    """The same speech through a random microphone in a random room. Equal generators give the same room."""
    times = np.arange(RATE // 2) / RATE
    echoes = rng.standard_normal(len(times)) * 10 ** (-3 * times / rng.uniform(0.1, 0.6))
    echoes[: rng.integers(16, 160)] = 0
    echoes *= 10 ** (-rng.uniform(2, 35) / 20) / np.linalg.norm(echoes)
    n_near_surfaces = rng.integers(6)
    echoes[rng.integers(4, 400, n_near_surfaces)] += rng.normal(0, 0.25, n_near_surfaces)
    echoes[0] = 1
    n_fft = _fft_length(len(samples) + len(echoes))
    response = np.fft.rfft(echoes, n_fft) * np.fft.rfft(_microphone(rng), n_fft)
    floor_db = rng.uniform(25, 55)
    return add_noise(
        _filtered(full_scale(samples), response, n_fft), synthetic_noise(2 * RATE, rng), floor_db
    )


def _microphone(rng: np.random.Generator, length: int = 2048) -> Floats:
    """An impulse response with broad and fine ripples, and with the minimum phase that real ones have."""
    bins_hz = np.fft.rfftfreq(length, 1 / RATE)
    mels = np.log1p(bins_hz / rng.uniform(400, 1500))
    gains_db = sum(
        np.interp(mels, np.linspace(0, mels[-1], n_knots), rng.normal(0, rng.uniform(*spread_db), n_knots))
        for n_knots, spread_db in ((6, (1, 6)), (18, (0, 4)), (48, (0, 2.5)))
    )
    cepstrum = np.fft.irfft(gains_db * np.log(10) / 20)[: length // 2]
    cepstrum[1:] *= 2
    low_cut = (1j * bins_hz / (1j * bins_hz + rng.uniform(10, 200))) ** 2
    return np.fft.irfft(np.exp(np.fft.rfft(cepstrum, length)) * low_cut)


def another_line(samples: Signal, rng: np.random.Generator) -> Floats:
    """A random telephone line: its own band, its own phase, and at times a mobile network's kind of codec."""
    band_hz = (rng.uniform(100, 380), rng.uniform(3200, 3850))
    narrow = telephone(samples, band_hz=band_hz, order=int(rng.integers(2, 9)))
    if rng.random() < 0.3:  # the same filter backwards undoes its phase
        narrow = telephone(narrow[::-1], band_hz=band_hz, order=4)[::-1]
    return _through_opus(narrow, int(rng.uniform(7000, 14000))) if rng.random() < 0.3 else narrow


def _through_opus(samples: Floats, bit_rate: int) -> Floats:
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="ogg") as container:
        options = {"b": str(bit_rate), "cutoff": "4000", "application": "voip", "compression_level": "2"}
        stream = container.add_stream("libopus", rate=RATE, layout="mono", options=options)
        frame = av.AudioFrame.from_ndarray(samples[None] / 2, format="flt", layout="mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return full_scale(decode(buffer.getvalue(), max_seconds=len(samples) / RATE + 1).samples)


@lru_cache(maxsize=16)
def _band_pass(n_fft: int, band_hz: tuple[float, float], order: int) -> np.ndarray:
    """A digital Butterworth filter's response, phase included: the LP residual is sensitive to it."""
    low, high = np.tan(np.pi * np.array(band_hz) / _TELEPHONE_RATE)
    s = 1j * np.tan(np.pi * np.fft.rfftfreq(n_fft).clip(1e-6, 0.5 - 1e-6))
    prototype = (s * s + low * high) / (s * (high - low))
    poles = np.exp(1j * np.pi * (2 * np.arange(order) + order + 1) / (2 * order))
    return 1 / np.prod(prototype - poles[:, None], axis=0)


def _filtered(samples: Floats, response: np.ndarray, n_fft: int) -> Floats:
    spectrum = np.fft.rfft(samples, n_fft, norm="ortho") * response.astype(np.complex64)
    return np.fft.irfft(spectrum, n_fft, norm="ortho")[: len(samples)]


def _fft_length(n_samples: int) -> int:
    return 1 << max(n_samples - 1, 63).bit_length()


def _smooth_curve(length: int, n_knots: int, rng: np.random.Generator) -> Floats:
    return np.interp(np.linspace(0, n_knots - 1, length), np.arange(n_knots), rng.standard_normal(n_knots))
