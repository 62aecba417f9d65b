"""Enrol and identify: shortlist by sketches, score by vectors, rescore a close call by frames, and decide."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from engine.arrays import Arrays, Floats, Mask
from engine.audio.channels import synthetic_noise
from engine.audio.clip import Band, Clip
from engine.audio.decoding import RATE
from engine.audio.voice_activity import WINDOW, speech_probabilities
from engine.background.bundle import Background
from engine.errors import BrevoxError
from engine.extraction import chosen_clips
from engine.fusion.calibration import Calibration
from engine.fusion.decision import Reason, is_close_call, probabilities, reason_to_withhold, threshold_for
from engine.fusion.rules import RULES, combine
from engine.gallery import Gallery, pack_sketch
from engine.hearing import Hearing
from engine.models.network import Network
from engine.scoring import placed
from engine.systems import system_names
from engine.voiceprint import Voiceprint

METHODS = ("calibrated", *RULES)
MAX_SPEAKERS_FOR_RULES = 500

Rankings = dict[str, list[tuple[str, float]]]
Rounds = list[tuple[str, list[str]]]


@dataclass(frozen=True)
class Candidate:
    id: str
    score: float
    probability: float


@dataclass(frozen=True)
class Identification:
    reason: Reason | None  # why nobody is named
    threshold: float
    method: str
    systems: list[str]
    candidates: list[Candidate] = field(default_factory=list)
    rounds: Rounds = field(default_factory=list)
    rankings: Rankings = field(default_factory=dict)  # with `explain`
    scores: dict[str, float] = field(default_factory=dict)  # with `score_everyone`

    @property
    def decision(self) -> Literal["match", "unknown"]:
        return "unknown" if self.reason else "match"

    @property
    def speaker(self) -> str | None:
        return None if self.reason else self.candidates[0].id


class Recognizer:
    """Holds no speaker and no state, so threads may share it."""

    def __init__(self, background: Background, network: Network | None = None) -> None:
        if network and not background.knows(network):
            raise BrevoxError(
                "unknown_network", "The background was not trained with this network. Train one."
            )
        self.background = background
        self.network = network

    @property
    def systems(self) -> list[str]:
        return system_names(with_network=self.network is not None)

    def warm_up(self) -> None:
        """Compile, or load from the cache, all that a request would otherwise wait for."""
        samples = synthetic_noise(RATE, np.random.default_rng(0))
        for rate in RATE, RATE // 2:
            speech_probabilities(samples, rate)
        clip = Clip(samples, np.ones(RATE // WINDOW, np.bool_), "wide", 30)
        built_in = Recognizer(self.background)
        hearing = Hearing(self.background.scorers, clip, None)
        Gallery.of({"": built_in.enroll([clip])}).shortlist({"wide": hearing.sketch("wide")}, 1)

    def enroll(self, clips: Sequence[Clip]) -> Voiceprint:
        scorers, by_band = self.background.scorers, clips_by_band(clips)
        bands = {
            band: placed(scorers[band].extractor.enrolment(chosen, self.network), scorers[band].spaces)
            for band, chosen in by_band.items()
        }
        widest: Band = "wide" if "wide" in by_band else "narrow"
        return self.voiceprint(bands, scorers[widest].extractor.support(by_band[widest]))

    def voiceprint(self, bands: Mapping[Band, Arrays], support: Mask) -> Voiceprint:
        """Sketch the models, and halve their precision, which stays far finer than their own error."""
        sketches: dict[str, Floats] = {}
        compact: dict[str, Arrays] = {}
        for band, model in bands.items():
            sketches[band] = self.background.scorers[band].sketch(model)
            compact[band] = {
                name: a.astype(np.float16 if a.ndim > 1 else np.float32) for name, a in model.items()
            }
        return Voiceprint(compact, support, pack_sketch(sketches))

    def identify(
        self,
        clip: Clip,
        gallery: Gallery,
        *,
        method: str = "calibrated",
        candidates: Sequence[str] | None = None,
        top_k: int = 5,
        closed_set: bool = False,
        false_accept_rate: float = 0.01,
        calibration: Calibration | None = None,
        explain: bool = False,
        score_everyone: bool = False,
    ) -> Identification:
        """Name the speaker, or say why not. To verify, give one candidate."""
        hearing = Hearing(self.background.scorers, clip, self.network if gallery.has_network else None)
        among = None if candidates is None else list(dict.fromkeys(candidates))
        n_speakers = len(gallery if among is None else among)
        size = max(top_k, shortlist_size(n_speakers))
        if method == "calibrated":
            voiceprints = _shortlist(hearing, gallery, among, size)
            rankings: Rankings = {}
            rounds = [("shortlist", list(voiceprints))]
        else:
            voiceprints, rankings, rounds = _rank_by_rule(method, hearing, gallery, among, size)
        ids, models = list(voiceprints), list(voiceprints.values())
        calibration = calibration or hearing.calibration(models)
        if not ids:
            threshold = calibration.threshold(1, false_accept_rate)
            return Identification("empty_gallery", threshold, method, hearing.systems)

        for by_frames in False, True:
            scores = calibration.apply(hearing.score(models, by_frames=by_frames)[0])
            threshold = threshold_for(scores, n_speakers, false_accept_rate, calibration)
            if not is_close_call(scores, threshold):
                break
        if method == "calibrated":
            if explain:
                rankings = _rankings(hearing.score(models, by_frames=True)[1], ids, top_k)
            order = np.argsort(-scores, kind="stable")
            ids, scores = [ids[row] for row in order], scores[order]
            rounds += [("vectors", ids), ("frames", ids[:1])] if by_frames else [("vectors", ids[:1])]
        chances = probabilities(scores, n_speakers, closed_set=closed_set)
        ranked = [Candidate(*row) for row in zip(ids, scores.tolist(), chances.tolist(), strict=True)]
        reason = None if closed_set else reason_to_withhold(scores, threshold)
        everyone = _score_everyone(hearing, gallery, calibration, by_frames) if score_everyone else {}
        return Identification(
            reason, threshold, method, hearing.systems, ranked[:top_k], rounds, rankings, everyone
        )


def clips_by_band(clips: Sequence[Clip]) -> dict[Band, list[Clip]]:
    """The clips that an enrolment uses. Wideband ones serve both bands, and telephone ones only their own."""
    usable: dict[Band, Sequence[Clip]] = {"narrow": clips, "wide": [it for it in clips if it.band == "wide"]}
    return {band: chosen_clips(own) for band, own in usable.items() if own}


def shortlist_size(n_speakers: int) -> int:
    """12 up to a few hundred speakers, and 20 for 100,000."""
    return max(12, round(4 * math.log10(max(n_speakers, 1))))


def _shortlist(
    hearing: Hearing, gallery: Gallery, among: list[str] | None, size: int
) -> Mapping[str, Voiceprint]:
    ids = gallery.ids if among is None and len(gallery) <= size else among
    if ids is None or len(ids) > size:
        bands: set[Band] = {hearing.band, "narrow"} if gallery.has_narrow_only_speakers else {hearing.band}
        ids = gallery.shortlist({band: hearing.sketch(band) for band in bands}, size, among)
    return gallery.load(ids)


def _rank_by_rule(
    rule: str, hearing: Hearing, gallery: Gallery, among: list[str] | None, size: int
) -> tuple[Mapping[str, Voiceprint], Rankings, Rounds]:
    """The `size` best by one of Study A's rules, in its order."""
    if len(gallery if among is None else among) > MAX_SPEAKERS_FOR_RULES:
        raise BrevoxError(
            "too_many_speakers",
            f"`{rule}` compares with every speaker. Give at most {MAX_SPEAKERS_FOR_RULES} `candidates`, "
            "or use the method `calibrated`.",
        )
    loaded = gallery.load(gallery.ids if among is None else among)
    if not loaded:
        return {}, {}, []
    ids, voiceprints = list(loaded), list(loaded.values())
    evidence = hearing.evidence(voiceprints)
    order, rounds = combine(rule, evidence)
    return (
        {ids[row]: voiceprints[row] for row in order[:size]},
        _rankings(dict(zip(hearing.systems, evidence.scores, strict=False)), ids, size),
        [(name, [ids[row] for row in rows]) for name, rows in rounds],
    )


def _rankings(by_system: Arrays, ids: Sequence[str], length: int) -> Rankings:
    return {
        system: sorted(zip(ids, scores.tolist(), strict=True), key=lambda entry: -entry[1])[:length]
        for system, scores in by_system.items()
    }


def _score_everyone(
    hearing: Hearing, gallery: Gallery, calibration: Calibration, by_frames: bool
) -> dict[str, float]:
    """For measuring: the score that each speaker would have got on the shortlist."""
    voiceprints = gallery.load(gallery.ids)
    scores = calibration.apply(hearing.score(list(voiceprints.values()), by_frames=by_frames)[0])
    return dict(zip(voiceprints, scores.tolist(), strict=True))
