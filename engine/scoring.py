"""Every system's score for a probe against speakers, in one band."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from engine.arrays import Arrays, Floats, nest, sections, unit_length
from engine.audio.clip import Band
from engine.extraction import Extractor, Probe
from engine.fusion.calibration import Calibration
from engine.fusion.linear import Fusion
from engine.gallery import SKETCH_PART
from engine.models.projection import Space, normalized_cosines, point_of
from engine.systems import FRAME_SYSTEMS, JOINT, NETWORK, system_names

# A background mixes men, women, children and accents. Within one such group, as in most galleries, strangers
# pass its thresholds about three times as often, and most of all with the network by telephone.
_ALIKE_STRANGERS_MARGIN, _TELEPHONE_NETWORK_MARGIN = 3, 5


def placed(arrays: Arrays, spaces: Mapping[str, Space]) -> Arrays:
    """The same arrays, with each vector placed in its system's space, and the joint system's added."""
    own = {name: spaces[name].place(array) for name, array in arrays.items() if name in spaces}
    points = [point_of(vectors) for name, vectors in own.items() if name != NETWORK]
    return arrays | own | {JOINT: spaces[JOINT].place(np.concatenate(points, axis=-1))}


def vector_scores(probe: Probe, models: Sequence[Arrays]) -> Floats:
    """`(n_speakers, n_vector_systems)`. The noisier the probe, the more the speakers' noisy copies count."""
    by_copy = [
        normalized_cosines(np.array([model[name] for model in models], np.float32), probe.vectors[name])
        for name in system_names(with_network=NETWORK in probe.vectors)[len(FRAME_SYSTEMS) :]
    ]
    noisiness = probe.quality[0]
    return (np.array(by_copy) @ np.array([1 - noisiness, noisiness])).T


def all_scores(extractor: Extractor, probe: Probe, models: Sequence[Arrays]) -> Floats:
    """`(n_speakers, n_systems)`."""
    by_frames = [scores for scores, _ in extractor.frame_scores(probe, models)]
    return np.column_stack([*by_frames, vector_scores(probe, models)])


@dataclass(frozen=True)
class Mode:
    """How scores become a decision: one with the network, and one without."""

    of_vectors: Fusion
    of_all: Fusion  # for close calls, which S1 … S8 rescore
    calibration: Calibration


@dataclass(frozen=True)
class Scorer:
    """All that a background knows of one band."""

    extractor: Extractor
    spaces: Mapping[str, Space]
    accuracies: Floats  # of S1 … S8, for Study A's rules
    modes: Mapping[bool, Mode]  # by whether the network takes part

    def place(self, probe: Probe) -> Probe:
        return replace(probe, vectors=placed(probe.vectors, self.spaces))

    def sketch(self, vectors: Arrays) -> Floats:
        """A few hundred values for all the placed vectors: the joint system's best, then the network's."""
        parts = [
            np.atleast_2d(point_of(vectors[name])).sum(axis=0) for name in (JOINT, NETWORK) if name in vectors
        ]
        sketch = np.zeros((len(parts), SKETCH_PART), np.float32)
        for row, part in zip(sketch, parts, strict=True):
            row[: len(part)] = part[:SKETCH_PART]
        return unit_length(sketch)

    def score(self, probe: Probe, models: Sequence[Arrays], *, by_frames: bool) -> tuple[Floats, Floats]:
        """The speakers' log-likelihood ratios, and the `(n_speakers, n_systems)` scores that they fuse."""
        mode, quality = self.modes[NETWORK in probe.vectors], np.array([model["quality"] for model in models])
        scores = all_scores(self.extractor, probe, models) if by_frames else vector_scores(probe, models)
        return (mode.of_all if by_frames else mode.of_vectors).apply(scores, probe.quality, quality), scores

    def to_arrays(self) -> Arrays:
        modes = {
            str(int(with_network)): nest(
                {
                    "of_vectors": asdict(mode.of_vectors),
                    "of_all": asdict(mode.of_all),
                    "calibration": {"tail": np.array(mode.calibration.tail, np.float32)},
                }
            )
            for with_network, mode in self.modes.items()
        }
        return nest(
            {
                "learned": nest(self.extractor.learned),
                "spaces": nest({name: asdict(space) for name, space in self.spaces.items()}),
                "modes": nest(modes),
                "shared": {"accuracies": self.accuracies},
            }
        )

    @classmethod
    def from_arrays(cls, band: Band, arrays: Arrays) -> "Scorer":
        parts = sections(arrays)
        modes = {}
        for title, mode in sections(parts["modes"]).items():
            own = sections(mode)
            tail = tuple(own["calibration"]["tail"].tolist())
            with_network = title == "1"
            margin = (
                _TELEPHONE_NETWORK_MARGIN if with_network and band == "narrow" else _ALIKE_STRANGERS_MARGIN
            )
            modes[with_network] = Mode(
                Fusion(**own["of_vectors"]), Fusion(**own["of_all"]), Calibration(tail, margin=margin)
            )
        return cls(
            Extractor(band, sections(parts["learned"])),
            {name: Space(**space) for name, space in sections(parts["spaces"]).items()},
            modes=modes,
            **parts["shared"],
        )
