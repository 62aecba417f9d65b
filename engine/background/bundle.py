"""A trained background, and its file."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files

import numpy as np
from safetensors import SafetensorError

from engine.arrays import Arrays, Floats, nest, pack, sections, unpack
from engine.audio.clip import Band
from engine.errors import BrevoxError
from engine.models.network import Network
from engine.scoring import Scorer

BANDS: tuple[Band, ...] = ("wide", "narrow")
FORMAT = 1  # covers the table of systems too: their models mean nothing to other front ends
_STEPS = " steps"


@dataclass(frozen=True, eq=False)
class Background:
    id: str  # a hash of the file; it tags every voiceprint made with this background
    speakers: list[str]
    scorers: Mapping[Band, Scorer] = field(repr=False)
    network_fingerprint: Floats = field(repr=False)  # empty when it was trained without a network
    _file: bytes = field(repr=False)

    @classmethod
    def of(
        cls, speakers: Sequence[str], scorers: Mapping[Band, Scorer], network: Network | None
    ) -> "Background":
        about = json.dumps({"format": FORMAT, "speakers": list(speakers)}).encode()
        fingerprint = network.fingerprint if network else np.zeros(0, np.float32)
        parts = {str(band): scorer.to_arrays() for band, scorer in scorers.items()}
        arrays = nest(parts | {"about": {"json": np.frombuffer(about, np.uint8), "network": fingerprint}})
        return cls.from_bytes(pack(_shrunk(arrays)))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Background":
        try:
            parts = sections(_restored(unpack(data)))
            about = json.loads(parts["about"]["json"].tobytes())
            if about["format"] != FORMAT:
                raise ValueError(f"its format is {about['format']}, and this version reads {FORMAT}")
            scorers = {band: Scorer.from_arrays(band, parts[band]) for band in BANDS}
            return cls(
                hashlib.sha256(data).hexdigest()[:16],
                about["speakers"],
                scorers,
                parts["about"]["network"],
                data,
            )
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            detail = f"This is not a background that `brevox background train` made ({error})."
            raise BrevoxError("bad_background", detail) from error

    @classmethod
    def shipped(cls) -> "Background":
        return cls.from_bytes(files("engine.background").joinpath("shipped.safetensors").read_bytes())

    def to_bytes(self) -> bytes:
        return self._file

    def knows(self, network: Network) -> bool:
        return network.has_fingerprint(self.network_fingerprint)


def _is_large(name: str) -> bool:
    return "/spaces/" in name and name.endswith(("/matrix", "/cohort"))


def _shrunk(arrays: Arrays) -> Arrays:
    """The large arrays in one byte a value, each row with its own step."""
    shrunk = dict(arrays)
    for name in filter(_is_large, arrays):
        steps = np.abs(arrays[name]).max(axis=-1, keepdims=True) / 127 + np.float32(1e-30)
        shrunk[name + _STEPS] = steps
        shrunk[name] = np.rint(arrays[name] / steps).astype(np.int8)
    return shrunk


def _restored(arrays: Arrays) -> Arrays:
    return {
        name: array * arrays[name + _STEPS] if _is_large(name) else array
        for name, array in arrays.items()
        if not name.endswith(_STEPS)
    }
