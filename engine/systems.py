"""The table of systems. A change here needs a newly trained background."""

from dataclasses import dataclass, replace

from engine.audio.clip import Band
from engine.features.aspects import BandCepstra, Pulses
from engine.features.frames import MFSR, SFSR, Analysis
from engine.features.front_ends import DELTA, DELTA_DELTA, LPR, LPRP, MFCC, FrontEnd
from engine.models.frame_models import GmmUbm, Lvq
from engine.models.pooling import Covariance, Moments, Pooling, Supervector

JOINT, NETWORK = "joint", "network"


@dataclass(frozen=True)
class FrameSystem:
    """Fits a model to a speaker's frames, and scores each frame of a probe."""

    name: str
    front_end: FrontEnd
    model: Lvq | GmmUbm
    enrolment: Analysis
    probe: Analysis


@dataclass(frozen=True)
class VectorSystem:
    """Reduces a clip to one vector, which a projection learned on the background makes fit to compare."""

    name: str
    front_end: BandCepstra | Pulses
    pooling: Pooling


STUDY_SYSTEMS = (
    FrameSystem("s1", MFCC, Lvq(128), MFSR, MFSR),
    FrameSystem("s2", MFCC, GmmUbm(128), MFSR, MFSR),
    FrameSystem("s3", DELTA, Lvq(128), MFSR, MFSR),
    FrameSystem("s4", DELTA_DELTA, Lvq(128), MFSR, MFSR),
    FrameSystem("s5", DELTA, GmmUbm(128), MFSR, MFSR),
    FrameSystem("s6", DELTA_DELTA, GmmUbm(128), MFSR, MFSR),
    FrameSystem("s7", LPR, Lvq(64), SFSR, SFSR),
    FrameSystem("s8", LPRP, Lvq(64), SFSR, SFSR),
)


def _lightened(system: FrameSystem) -> FrameSystem:
    """Fewer streams, and fewer but larger training steps: on background speakers they do about as well."""
    if system.enrolment == SFSR:
        return replace(system, model=Lvq(64, 80, 0.3, 120, 0.08))
    model = Lvq(128, 20, 0.3, 10) if isinstance(system.model, Lvq) else GmmUbm(128, relevance=60)
    return FrameSystem(
        system.name, system.front_end, model, Analysis((12, 16, 20), (6.5, 10.5)), Analysis((12, 20), (10.5,))
    )


FRAME_SYSTEMS = tuple(_lightened(system) for system in STUDY_SYSTEMS)

_LINEAR = 90_000  # a corner this high spaces the filters evenly

# BandCepstra takes a rate, a frame's ms, a band in Hz, and the numbers of filters, cepstra and Δ.
_INSTANTS = (
    BandCepstra(16_000, 6, (0, 7800), 32, 20, 8, shift_ms=3, corner_hz=2000),
    BandCepstra(8000, 6, (200, 3600), 20, 14, 8, shift_ms=3, corner_hz=2000),
)
_HARMONICS = (
    BandCepstra(2000, 80, (30, 700), 60, 40, 1, shift_ms=15, corner_hz=_LINEAR),
    BandCepstra(2000, 80, (150, 900), 60, 40, 1, shift_ms=15, corner_hz=_LINEAR),
)


def _centred(wide: BandCepstra, narrow: BandCepstra) -> tuple[BandCepstra, BandCepstra]:
    return replace(wide, subtract_mean=True), replace(narrow, subtract_mean=True)


# For each vector system: its pooling, its wideband front end, and its narrowband one.
_VECTOR_TABLE: dict[str, tuple[Pooling, BandCepstra | Pulses, BandCepstra | Pulses]] = {
    "utterance": (
        Moments(),
        BandCepstra(16_000, 25, (0, 8000), 60, 52, 53),
        BandCepstra(8000, 25, (200, 3600), 48, 40, 41),
    ),
    "envelope": (
        Supervector(48),
        BandCepstra(16_000, 25, (40, 7600), 64, 24, 25),
        BandCepstra(8000, 25, (200, 3600), 40, 18, 19),
    ),
    "detail": (
        Supervector(48),
        BandCepstra(16_000, 25, (20, 7800), 80, 36, 12, corner_hz=4000),
        BandCepstra(8000, 25, (200, 3600), 56, 28, 10, corner_hz=4000),
    ),
    "movement": (
        Supervector(48),
        BandCepstra(16_000, 25, (40, 7600), 80, 30, 16, corner_hz=2500, subtract_mean=True),
        BandCepstra(8000, 25, (200, 3600), 56, 24, 16, corner_hz=2500, subtract_mean=True),
    ),
    "peaks": (
        Supervector(48),
        BandCepstra(16_000, 25, (40, 7600), 64, 28, 15, floor_db=-15),
        BandCepstra(8000, 25, (200, 3600), 40, 22, 12, floor_db=-15),
    ),
    "treble": (
        Supervector(32),
        BandCepstra(16_000, 25, (2000, 7800), 64, 28, 8, corner_hz=_LINEAR),
        BandCepstra(8000, 25, (1500, 3600), 40, 20, 8, corner_hz=_LINEAR),
    ),
    "instants": (Supervector(48), *_INSTANTS),
    "instants_centred": (Supervector(48), *_centred(*_INSTANTS)),
    "harmonics": (Supervector(32), *_HARMONICS),
    "harmonics_centred": (Supervector(32), *_centred(*_HARMONICS)),
    "pulses": (Supervector(32), Pulses(4000, 6, 20), Pulses(4000, 6, 20)),
    "covariance": (
        Covariance(),
        BandCepstra(16_000, 25, (40, 7600), 64, 40, 8, corner_hz=1500),
        BandCepstra(8000, 25, (200, 3600), 48, 32, 8, corner_hz=1500),
    ),
}

VECTOR_SYSTEMS: dict[Band, list[VectorSystem]] = {
    "wide": [VectorSystem(name, wide, pooling) for name, (pooling, wide, _) in _VECTOR_TABLE.items()],
    "narrow": [VectorSystem(name, narrow, pooling) for name, (pooling, _, narrow) in _VECTOR_TABLE.items()],
}


def system_names(*, with_network: bool) -> list[str]:
    """In the order of a fusion's weights. `joint` reads all the built-in vector systems' vectors as one."""
    built_in = [*(system.name for system in FRAME_SYSTEMS), *_VECTOR_TABLE, JOINT]
    return [*built_in, NETWORK] if with_network else built_in
