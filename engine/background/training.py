"""Train a background from a folder of speakers. The same corpus and seed give the same background."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import soxr
from threadpoolctl import threadpool_limits

from engine.arrays import Arrays, Floats, Mask, spread
from engine.audio.channels import telephone
from engine.audio.clip import Band, with_upright_pulses
from engine.audio.decoding import RATE, full_scale
from engine.background.bundle import BANDS, Background
from engine.background.material import Piece, Progress, Workshop, degraded, read_pieces
from engine.background.spaces import Examples
from engine.background.trials import Take, Trials, plan_takes, score_fold
from engine.extraction import Extractor, Probe
from engine.features.frames import thin
from engine.features.front_ends import Features
from engine.fusion.calibration import Calibration
from engine.fusion.linear import Fusion
from engine.models.network import Network
from engine.models.projection import Space
from engine.scoring import Mode, Scorer
from engine.systems import (
    FRAME_SYSTEMS,
    JOINT,
    NETWORK,
    VECTOR_SYSTEMS,
    FrameSystem,
    VectorSystem,
    system_names,
)

_N_FOLDS = 4
_UBM_PIECES, _UBM_FRAMES_PER_PIECE = 900, 80
_FRAME_COHORT_SIZE, _STRANGER_FRAMES = 4, 400
_MAX_PIECES = 2400
_SPEEDS = (1, 1, 1, 0.86, 0.93, 1.07, 1.15)
_SPEED_WITHIN_A_VOICE = 0.012  # a deviation: nobody sounds quite the same on two days


def train_background(
    corpus: Path, *, network: Network | None, seed: int = 0, progress: Progress = lambda *_: None
) -> Background:
    with threadpool_limits(1):  # the workshop fills the cores, and sums then come out in one order
        workshop = Workshop(seed, progress)
        names, pieces = read_pieces(corpus, workshop)
        scorers = {band: BandTraining(band, pieces, network, workshop).run() for band in BANDS}
    return Background.of(names, scorers, network)


@dataclass(frozen=True)
class BandTraining:
    band: Band
    pieces: Sequence[Piece]
    network: Network | None
    workshop: Workshop

    def run(self) -> Scorer:
        extractor = self.learn_extractor()
        examples = self.collect_examples(extractor)
        enrolments, probes = self.collect_takes(extractor)
        sources = self.sources(examples, enrolments, probes)
        trials = self.score_folds(extractor, sources, enrolments, probes)
        spaces = self.learn_spaces("all speakers", sources, np.ones(self.n_speakers, np.bool_))
        modes = {
            with_network: fit_mode(trials, with_network) for with_network in {False, self.network is not None}
        }
        return Scorer(extractor, spaces, _accuracies(trials), modes)

    @property
    def n_speakers(self) -> int:
        return self.pieces[-1].speaker + 1

    @property
    def frame_cohort(self) -> list[int]:
        """The speakers whose models normalise S1 … S8. They take no part in the trials."""
        return (
            ((np.arange(_FRAME_COHORT_SIZE) + 0.5) * self.n_speakers // _FRAME_COHORT_SIZE)
            .astype(int)
            .tolist()
        )

    def learn_extractor(self) -> Extractor:
        """The UBMs, LVQ's rivals, and the cohort of S1 … S8."""
        systems: list[FrameSystem | VectorSystem] = [*FRAME_SYSTEMS, *VECTOR_SYSTEMS[self.band]]

        def sample_frames(piece: Piece, rng: np.random.Generator) -> list[Floats]:
            features = self._roughened(piece.samples, rng, noisy_share=0.25)
            frames = [system.front_end.extract(features) for system in systems]
            return [each[rng.permutation(len(each))[:_UBM_FRAMES_PER_PIECE]] for each in frames]

        sampled = self.workshop.map(self._stage("frames"), sample_frames, spread(self.pieces, _UBM_PIECES))
        cohort = [
            next(piece for piece in self.pieces if piece.speaker == speaker) for speaker in self.frame_cohort
        ]

        def learn(index: int, rng: np.random.Generator) -> Arrays:
            system, frames = systems[index], np.vstack([each[index] for each in sampled])
            if isinstance(system, VectorSystem):
                return system.pooling.learn(frames, rng)
            learned = system.model.learn(frames, rng) | {"strangers": thin(frames, _STRANGER_FRAMES)}
            voices = [self._heard(piece.samples) for piece in cohort]
            models = [
                system.model.fit(system.front_end.extract(each, system.enrolment), learned, rng)
                for each in voices
            ]
            offsets = Extractor(self.band, {system.name: learned}).model_offsets(system, models)
            return learned | {"cohort": np.array(models), "cohort_offsets": offsets}

        learned = self.workshop.map(self._stage("background models"), learn, range(len(systems)))
        return Extractor(
            self.band, {system.name: each for system, each in zip(systems, learned, strict=True)}
        )

    def collect_examples(self, extractor: Extractor) -> Examples:
        """The built-in vectors of each piece in several conditions, and at several speeds for more voices."""
        jobs = [(piece, speed) for piece in spread(self.pieces, _MAX_PIECES) for speed in _SPEEDS]

        def example(job: tuple[Piece, float], rng: np.random.Generator) -> tuple[Arrays, int, int]:
            piece, speed = job
            samples = soxr.resample(piece.samples, RATE * speed * rng.normal(1, _SPEED_WITHIN_A_VOICE), RATE)
            vectors = extractor.vectors(self._roughened(samples, rng, noisy_share=0.35), None)
            voice = piece.speaker * len(_SPEEDS) + _SPEEDS.index(speed)
            return {name: each.astype(np.float16) for name, each in vectors.items()}, piece.speaker, voice

        return Examples.of(self.workshop.map(self._stage("vectors"), example, jobs))

    def collect_takes(
        self, extractor: Extractor
    ) -> tuple[list[tuple[Take, Arrays]], list[tuple[Take, Probe]]]:
        def analyse(
            pieces: list[Piece], rng: np.random.Generator
        ) -> tuple[list[tuple[Take, Arrays]], list[tuple[Take, Probe]]]:
            enrolments, probes = plan_takes(pieces, self.band, rng)
            return (
                [(take, extractor.enrolment(take.clips, self.network)) for take in enrolments],
                [(take, extractor.probe(take.clips[0], self.network)) for take in probes],
            )

        by_speaker = [list(own) for _, own in groupby(self.pieces, lambda piece: piece.speaker)]
        results = self.workshop.map(self._stage("enrolments and probes"), analyse, by_speaker)
        return [each for own, _ in results for each in own], [each for _, own in results for each in own]

    def sources(
        self, examples: Examples, enrolments: list[tuple[Take, Arrays]], probes: list[tuple[Take, Probe]]
    ) -> dict[str, Examples]:
        """What each system's space learns from. The network is slow, so its space reuses the takes."""
        sources = dict.fromkeys(examples.vectors, examples)
        if self.network:
            heard = [(take.speaker, model[NETWORK][0]) for take, model in enrolments]
            heard += [(take.speaker, probe.vectors[NETWORK]) for take, probe in probes]
            sources[NETWORK] = Examples.of(
                [({NETWORK: vector}, speaker, speaker) for speaker, vector in heard]
            )
        return sources

    def learn_spaces(self, title: str, sources: dict[str, Examples], allowed: Mask) -> dict[str, Space]:
        stage = self._stage(f"projections, {title}")
        spaces = self.workshop.map(stage, lambda name, _: sources[name].space(name, allowed), list(sources))
        learned = dict(zip(sources, spaces, strict=True))
        built_in = sources[VECTOR_SYSTEMS[self.band][0].name]
        return learned | {JOINT: built_in.joined(learned).space(JOINT, allowed)}

    def score_folds(
        self,
        extractor: Extractor,
        sources: dict[str, Examples],
        enrolments: list[tuple[Take, Arrays]],
        probes: list[tuple[Take, Probe]],
    ) -> Trials:
        folds = np.arange(self.n_speakers) % _N_FOLDS
        folds[self.frame_cohort] = -1
        spaces = [self.learn_spaces(f"fold {fold + 1}", sources, folds != fold) for fold in range(_N_FOLDS)]

        def score(fold: int, rng: np.random.Generator) -> Trials:
            return score_fold(
                extractor,
                spaces[fold],
                [(number, *each) for number, each in enumerate(enrolments) if folds[each[0].speaker] == fold],
                [(number, *each) for number, each in enumerate(probes) if folds[each[0].speaker] == fold],
            )

        return Trials.joined(self.workshop.map(self._stage("trials"), score, range(_N_FOLDS)))

    def _roughened(self, samples: Floats, rng: np.random.Generator, *, noisy_share: float) -> Features:
        room = int(rng.integers(1 << 32)) if rng.random() < 0.45 else None
        by_telephone = self.band == "narrow" and rng.random() < 0.5
        rough = degraded(samples, rng, room=room, noisy=rng.random() < noisy_share, by_telephone=by_telephone)
        return self._heard(rough, by_telephone=by_telephone)

    def _heard(self, samples: Floats, *, by_telephone: bool = False) -> Features:
        in_band = telephone(samples) if self.band == "narrow" and not by_telephone else samples
        return Features(with_upright_pulses(full_scale(in_band)))

    def _stage(self, title: str) -> str:
        return f"{self.band.capitalize()} band: {title}"


def fit_mode(trials: Trials, with_network: bool) -> Mode:
    scores = trials.scores[:, : len(system_names(with_network=with_network))]
    qualities = trials.probe_quality, trials.model_quality
    of_vectors, of_all = (
        Fusion.fit(columns, *qualities, trials.is_target, trials.weights)
        for columns in (scores[:, len(FRAME_SYSTEMS) :], scores)
    )
    # A score near the threshold is a close call, so the threshold comes from the fusion of all systems.
    # A shared room lifts a whole gallery, which `threshold_for` sees; here it would cost everyone names.
    strangers = of_all.apply(scores, *qualities)[~trials.is_target & ~trials.in_one_room]
    return Mode(of_vectors, of_all, Calibration.of_strangers(strangers))


def _accuracies(trials: Trials) -> Floats:
    """How often each of S1 … S8 scores a probe's own speaker above every other speaker in its fold."""
    hits = []
    for rows in np.split(np.arange(len(trials.probes)), np.flatnonzero(np.diff(trials.probes)) + 1):
        scores, is_target = trials.scores[rows, : len(FRAME_SYSTEMS)], trials.is_target[rows]
        hits.extend(scores[is_target & (trials.weights[rows] > 0)] > scores[~is_target].max(axis=0))
    return np.mean(hits, axis=0, dtype=np.float32)
