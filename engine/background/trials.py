"""Enrolments and probes made from the background, scored against each other in folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from engine.arrays import Arrays, Floats, Indices, Mask
from engine.audio.clip import Band, Clip
from engine.audio.decoding import RATE
from engine.background.material import Piece, clip_of, degraded
from engine.extraction import Extractor, Probe
from engine.models.projection import Space
from engine.scoring import all_scores, placed

_N_ROOMS = 12  # few, so that strangers often share one, as they do in a home or an office
_SIMULATED_ROOM_WEIGHT = 0.3


@dataclass(frozen=True)
class Take:
    """Speech to enrol from or to probe with."""

    speaker: int
    sitting: int
    room: int | None
    pieces: frozenset[int]
    clips: list[Clip]


@dataclass(frozen=True)
class Trials:
    scores: Floats  # (n_trials, n_systems)
    probe_quality: Floats
    model_quality: Floats
    is_target: Mask
    in_one_room: Mask  # a simulated one
    weights: Floats
    probes: Indices
    models: Indices

    @classmethod
    def joined(cls, parts: Sequence["Trials"]) -> "Trials":
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))


def plan_takes(
    pieces: Sequence[Piece], band: Band, rng: np.random.Generator
) -> tuple[list[Take], list[Take]]:
    """One speaker's enrolments and probes, of all lengths, in all conditions."""
    n_sittings = len({piece.sitting for piece in pieces})
    n_enrolments, n_probes = (6, 16) if n_sittings > 1 else (2, 5) if len(pieces) > 4 else (1, 2)
    takes = (
        [
            _take(pieces, rng, enrolling=True, by_telephone=band == "narrow" and rng.random() < 0.35)
            for _ in range(n_enrolments)
        ],
        [
            _take(pieces, rng, enrolling=False, by_telephone=band == "narrow" and rng.random() < 0.9)
            for _ in range(n_probes)
        ],
    )
    enrolments, probes = ([take for take in group if take.clips] for group in takes)
    return enrolments, probes


def _take(pieces: Sequence[Piece], rng: np.random.Generator, *, enrolling: bool, by_telephone: bool) -> Take:
    sitting = rng.choice([piece.sitting for piece in pieces])
    own = [index for index, piece in enumerate(pieces) if piece.sitting == sitting]
    if len(own) == len(pieces):  # with one sitting, its first half enrols and its second half probes
        own = own[: len(own) // 2] if enrolling else own[len(own) // 2 :]
    seconds = rng.choice(
        [1.2, 2, 3, 6, 15], p=[0.06, 0.08, 0.56, 0.15, 0.15] if enrolling else [0.15, 0.15, 0.55, 0.1, 0.05]
    )
    chosen = rng.permutation(own)[: int(np.ceil(seconds / 3))].tolist()
    signals = [pieces[index].samples[: int(seconds * RATE)] for index in chosen]
    if not enrolling or rng.random() < 0.5:
        signals = [np.concatenate(signals)]
    room = (
        int(rng.integers(_N_ROOMS)) if rng.random() < (0.25 if len(own) * 2 < len(pieces) else 0.35) else None
    )
    noisy = rng.random() < (0.15 if enrolling else 0.35)
    clips = [
        clip_of(degraded(signal, rng, room=room, noisy=noisy, by_telephone=by_telephone))
        for signal in signals
    ]
    return Take(pieces[0].speaker, int(sitting), room, frozenset(chosen), [clip for clip in clips if clip])


def score_fold(
    extractor: Extractor,
    spaces: Mapping[str, Space],
    enrolments: Sequence[tuple[int, Take, Arrays]],
    probes: Sequence[tuple[int, Take, Probe]],
) -> Trials:
    """Every probe against every enrolment, through spaces that have heard none of their speakers."""
    numbers, takes, models = zip(*enrolments, strict=True)
    models = tuple(placed(model, spaces) for model in models)
    quality = np.array([model["quality"] for model in models])
    parts = []
    for number, take, probe in probes:
        scores = all_scores(extractor, replace(probe, vectors=placed(probe.vectors, spaces)), models)
        parts.append(
            Trials(
                scores,
                np.tile(probe.quality, (len(models), 1)),
                quality,
                np.array([enrolled.speaker == take.speaker for enrolled in takes]),
                np.array([take.room is not None and enrolled.room == take.room for enrolled in takes]),
                np.array([_weight(enrolled, take) for enrolled in takes]),
                np.full(len(models), number),
                np.array(numbers),
            )
        )
    return Trials.joined(parts)


def _weight(enrolled: Take, probe: Take) -> float:
    """Real recordings count most, and a speaker who meets their own microphone again counts least.

    Such a trial mostly teaches the fusion to recognise microphones.
    """
    weight = 1.0 if enrolled.room is None and probe.room is None else _SIMULATED_ROOM_WEIGHT
    if enrolled.speaker != probe.speaker or enrolled.sitting != probe.sitting:
        return weight
    return 0.0 if enrolled.pieces & probe.pieces else weight / 2
