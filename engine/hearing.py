"""One probe, compared with speakers who may have been enrolled in either band."""

from collections.abc import Mapping, Sequence

import numpy as np

from engine.arrays import Arrays, Floats
from engine.audio.clip import Band, Clip
from engine.extraction import Probe
from engine.fusion.calibration import Calibration
from engine.fusion.rules import Evidence
from engine.models.codebook import frame_ratios
from engine.models.network import Network
from engine.scoring import Scorer
from engine.systems import FRAME_SYSTEMS, system_names
from engine.voiceprint import Voiceprint


class Hearing:
    """The clip is analysed in a band only when a speaker needs that band, and then once."""

    def __init__(self, scorers: Mapping[Band, Scorer], clip: Clip, network: Network | None) -> None:
        self.band = clip.band
        self.systems = system_names(with_network=network is not None)
        self._scorers, self._clip, self._network = scorers, clip, network
        self._probes: dict[Band, Probe] = {}

    def sketch(self, band: Band) -> Floats:
        return self._scorers[band].sketch(self._probe(band).vectors)

    def calibration(self, voiceprints: Sequence[Voiceprint]) -> Calibration:
        return self._scorers[self._shared_band(voiceprints)].modes[self._network is not None].calibration

    def score(self, voiceprints: Sequence[Voiceprint], *, by_frames: bool) -> tuple[Floats, Arrays]:
        """Log-likelihood ratios, and each system's scores. Each speaker is compared in their widest band."""
        systems = self.systems if by_frames else self.systems[len(FRAME_SYSTEMS) :]
        bands = [self._shared_band([voiceprint]) for voiceprint in voiceprints]
        ratios, by_system = np.empty(len(bands)), np.empty((len(bands), len(systems)))
        for band in set(bands):
            rows = [row for row, own in enumerate(bands) if own == band]
            models, scorer = [voiceprints[row].bands[band] for row in rows], self._scorers[band]
            ratios[rows], by_system[rows] = scorer.score(self._probe(band), models, by_frames=by_frames)
        return ratios, dict(zip(systems, by_system.T, strict=True))

    def evidence(self, voiceprints: Sequence[Voiceprint]) -> Evidence:
        """For Study A's rules. Their scores aren't calibrated, so everyone is compared in one band."""
        band = self._shared_band(voiceprints)
        scorer = self._scorers[band]
        results = scorer.extractor.frame_scores(self._probe(band), [each.bands[band] for each in voiceprints])
        return Evidence(
            np.array([scores for scores, _ in results]),
            np.array([frame_ratios(by_frame) for _, by_frame in results]),
            np.array([voiceprint.support for voiceprint in voiceprints]).T,
            scorer.accuracies,
        )

    def _probe(self, band: Band) -> Probe:
        if band not in self._probes:
            scorer = self._scorers[band]
            self._probes[band] = scorer.place(scorer.extractor.probe(self._clip, self._network))
        return self._probes[band]

    def _shared_band(self, voiceprints: Sequence[Voiceprint]) -> Band:
        return self.band if all("wide" in voiceprint.bands for voiceprint in voiceprints) else "narrow"
