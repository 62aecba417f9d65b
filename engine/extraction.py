"""What every system takes from a speaker's clips, or from a probe, in one band."""

import hashlib
import threading
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Arrays, Floats, Mask
from engine.audio.channels import add_noise, synthetic_noise, telephone
from engine.audio.clip import Band, Clip, with_upright_pulses
from engine.audio.decoding import RATE, full_scale
from engine.features.frames import SFSR, thin
from engine.features.front_ends import Features
from engine.models.network import Network
from engine.systems import FRAME_SYSTEMS, NETWORK, VECTOR_SYSTEMS, FrameSystem

MAX_ENROLMENT_SECONDS, MAX_ENROLMENT_CLIPS = 32, 16
_NOISY_COPY_DB = 12
_WIDEBAND_SHARE = 0.35  # of a narrowband model's network vector
_CLEAN_DB, _NOISY_DB = 22, 12
_PROBE_FRAMES_PER_SECOND, _MAX_PROBE_FRAMES = 200, 1600
# A model that is close to everyone's frames is partly a better model, so only part of that is taken off.
_MODEL_OFFSET_SHARE = 0.4
# The built-in systems mostly hold Python's lock, and the network doesn't. Left alone, threads fall into step
# and leave a core idle. Taking turns here has one run the network while another runs Python.
_BUILT_IN_TURN = threading.Lock()


@dataclass(frozen=True)
class Probe:
    samples: Floats
    vectors: Arrays  # by vector system
    quality: Floats

    @cached_property
    def frames(self) -> Arrays:
        """By frame-level system. Most probes are decided without them."""
        features = Features(self.samples)
        limit = min(len(self.samples) * _PROBE_FRAMES_PER_SECOND // RATE, _MAX_PROBE_FRAMES)
        return {
            system.name: thin(system.front_end.extract(features, system.probe), limit)
            for system in FRAME_SYSTEMS
        }


@dataclass(frozen=True, eq=False)
class Extractor:
    band: Band
    learned: Mapping[str, Arrays]  # by system

    def vectors(self, features: Features, network: Network | None) -> Arrays:
        vectors = {
            system.name: system.pooling.pool(system.front_end.extract(features), self.learned[system.name])
            for system in VECTOR_SYSTEMS[self.band]
        }
        return vectors | {NETWORK: network.embed(features.samples, self.band)} if network else vectors

    def probe(self, clip: Clip, network: Network | None) -> Probe:
        samples = heard_in(self.band, clip)
        vectors = self._vectors_once(clip, Features(samples), network)
        return Probe(samples, vectors, _quality(clip.speech_seconds, clip.snr_db))

    def enrolment(self, clips: Sequence[Clip], network: Network | None) -> Arrays:
        """Each frame-level system's model, and each vector system's two vectors: plain, and half in noise."""
        rng = np.random.default_rng(0)
        clips = chosen_clips(clips)
        parts = [Features(heard_in(self.band, clip)[: _part_length(clips)]) for clip in clips]
        lengths = np.array([len(part.samples) for part in parts], np.float32)
        pairs = [self._copies(clip, part, network, rng) for clip, part in zip(clips, parts, strict=True)]
        model: Arrays = {}
        for name in pairs[0][0]:
            plain, noisy = np.average(
                [[copy[name] for copy in pair] for pair in pairs], axis=0, weights=lengths
            )
            model[name] = np.stack([plain, (plain + noisy) / 2])
        offsets = []
        for system in FRAME_SYSTEMS:
            frames = np.vstack([system.front_end.extract(part, system.enrolment) for part in parts])
            model[system.name] = system.model.fit(frames, self.learned[system.name], rng)
            offsets.append(self.model_offsets(system, [model[system.name]])[0])
        speech_seconds = min(sum(clip.speech_seconds for clip in clips), float(lengths.sum()) / RATE)
        quality = _quality(
            speech_seconds, float(np.average([clip.snr_db for clip in clips], weights=lengths))
        )
        return model | {"offsets": np.array(offsets), "quality": quality}

    def support(self, clips: Sequence[Clip]) -> Mask:
        """Which of S1 … S8, fitted on most of a clip, score the rest higher than their cohort does."""
        features = Features(heard_in(self.band, chosen_clips(clips)[0])[: 4 * RATE])
        support = []
        for system in FRAME_SYSTEMS:
            frames = system.front_end.extract(features, SFSR)
            held_out = len(frames) // 3 + 1
            model = system.model.fit(
                frames[: 2 * held_out], self.learned[system.name], np.random.default_rng(0)
            )
            probe = thin(frames[-held_out:], _PROBE_FRAMES_PER_SECOND)
            scores, _ = self._score(system, probe, [model], self.model_offsets(system, [model]))
            support.append(scores[0] > 0)
        return np.array(support)

    def frame_scores(self, probe: Probe, models: Sequence[Arrays]) -> list[tuple[Floats, Floats]]:
        """For each of S1 … S8, the normalised scores, and the raw `(n_speakers, n_frames)`."""
        offsets = np.array([model["offsets"] for model in models])
        return [
            self._score(system, probe.frames[system.name], [model[system.name] for model in models], offset)
            for system, offset in zip(FRAME_SYSTEMS, offsets.T, strict=True)
        ]

    def model_offsets(self, system: FrameSystem, models: Sequence[Floats]) -> Floats:
        """The part of each model's score that anyone's frames would get."""
        learned = self.learned[system.name]
        scores: Floats = system.model.score(learned["strangers"], models, learned).mean(axis=1)
        return _MODEL_OFFSET_SHARE * scores

    def _copies(
        self, clip: Clip, excerpt: Features, network: Network | None, rng: np.random.Generator
    ) -> list[Arrays]:
        """An enrolment sample's vectors, plain and in noise."""
        copies = [
            self._vectors_once(clip, excerpt, network),
            self.vectors(self._in_noise(excerpt, rng), network),
        ]
        if not network or clip.band == self.band:
            return copies
        # The network guesses at what a telephone cuts off, so it helps to have heard that.
        wide = _embedding(clip, "wide", heard_in("wide", clip)[: len(excerpt.samples)], network)
        return [copy | {NETWORK: copy[NETWORK] + _WIDEBAND_SHARE * (wide - copy[NETWORK])} for copy in copies]

    def _vectors_once(self, clip: Clip, excerpt: Features, network: Network | None) -> Arrays:
        embedded = {NETWORK: _embedding(clip, self.band, excerpt.samples, network)} if network else {}
        with _BUILT_IN_TURN if network else nullcontext():
            built_in = clip.memo.once((self, len(excerpt.samples)), lambda: self.vectors(excerpt, None))
        return built_in | embedded

    def _score(
        self, system: FrameSystem, frames: Floats, models: Sequence[Floats], offsets: Floats
    ) -> tuple[Floats, Floats]:
        learned = self.learned[system.name]
        by_frame = system.model.score(frames, [*models, *learned["cohort"]], learned)
        scores = by_frame.mean(axis=1) - np.concatenate([offsets, learned["cohort_offsets"]])
        return scores[: len(models)] - scores[len(models) :].mean(), by_frame[: len(models)]

    def _in_noise(self, part: Features, rng: np.random.Generator) -> Features:
        noise = synthetic_noise(len(part.samples), rng)
        noise = telephone(noise) if self.band == "narrow" else noise
        return Features(add_noise(part.samples, noise, _NOISY_COPY_DB))


def heard_in(band: Band, clip: Clip) -> Floats:
    """Wideband speech goes through a telephone when it has to be compared with one."""
    speech = clip.without_pauses()
    return full_scale(speech if band == clip.band else with_upright_pulses(telephone(speech)))


def chosen_clips(clips: Sequence[Clip]) -> list[Clip]:
    """A bounded, fair selection that doesn't depend on the order of enrolment."""
    return sorted(clips, key=lambda clip: hashlib.sha1(clip.samples.tobytes()).digest())[:MAX_ENROLMENT_CLIPS]


def _embedding(clip: Clip, band: Band, excerpt: Floats, network: Network) -> Floats:
    return clip.memo.once((network, band, len(excerpt)), lambda: network.embed(excerpt, band))


def _part_length(clips: Sequence[Clip]) -> int:
    """The longest excerpt that each clip may give. Short clips leave their share to the long ones."""
    lengths = sorted(len(clip.samples) for clip in clips)
    budget = MAX_ENROLMENT_SECONDS * RATE
    return max((budget - sum(lengths[:taken])) // (len(lengths) - taken) for taken in range(len(lengths)))


def _quality(speech_seconds: float, snr_db: float) -> Floats:
    """Noisiness, from 0 to 1, and shortness, which is 0 for the speech in a typical 3 s."""
    noisiness = np.clip((_CLEAN_DB - snr_db) / (_CLEAN_DB - _NOISY_DB), 0, 1)
    return np.array([noisiness, np.sqrt(2.5 / speech_seconds) - 1], np.float32)
