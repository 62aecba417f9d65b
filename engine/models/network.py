"""A pretrained speaker network in ONNX form: 3D-Speaker's or WeSpeaker's."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import kaldi_native_fbank
import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from engine.arrays import Floats, unit_length
from engine.audio.clip import Band
from engine.audio.decoding import RATE, full_scale
from engine.errors import BrevoxError

_FRAME, _SHIFT, _N_FFT, _N_BINS = 400, 160, 512, 80
_WINDOWS = {"3d-speaker": np.hanning(_FRAME) ** 0.85, "wespeaker": np.hamming(_FRAME)}
_SAMPLE_SCALES = {"3d-speaker": 1, "wespeaker": 32768}
_SAME_NETWORK_COSINE = 0.999
_TELEPHONE_BINS, _TELEPHONE_FLOOR_DB = 59, -35  # up to 3.8 kHz; against the mean energy


@dataclass(frozen=True)
class Network:
    session: onnxruntime.InferenceSession
    family: str

    @classmethod
    def load(cls, path: Path | str) -> "Network":
        from engine.models.context_gates import with_gates_by_segment  # `onnx` takes 0.4 s to import

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # requests run side by side, each on its own thread
        options.enable_mem_pattern = False  # or it keeps a plan for every length of clip that it meets
        options.log_severity_level = 4
        onnxruntime.disable_telemetry_events()
        try:
            model = with_gates_by_segment(path)
            session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
            session._model_bytes = None  # a second copy of the weights, kept only to change providers
            # WeSpeaker's own exports carry no metadata, but always call their input `feats`.
            unlabelled = "wespeaker" if session.get_inputs()[0].name == "feats" else "unknown"
            family = session.get_modelmeta().custom_metadata_map.get("framework", unlabelled)
            if family not in _WINDOWS:
                raise ValueError(f"its framework is {family}, not {' or '.join(_WINDOWS)}")
            network = cls(session, family)
            if not np.isfinite(network.fingerprint).all():
                raise ValueError("its output is not finite")
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise BrevoxError("bad_network", f"{path} is not a usable speaker network: {error}") from error
        return network

    def embed(self, samples: Floats, band: Band = "wide") -> Floats:
        """A vector of unit length, from samples in [-1, 1] at 16 kHz."""
        banks = self.filter_banks(samples)
        if band == "narrow":  # the network would read a voice into the line's faint noise
            banks = np.logaddexp(banks, np.log(np.exp(banks).mean() * 10 ** (_TELEPHONE_FLOOR_DB / 10)))
            banks[:, _TELEPHONE_BINS:] = 0
        banks -= banks.mean(axis=0)
        outputs = self.session.run(None, {self.session.get_inputs()[0].name: banks[None]})
        return unit_length(outputs[0].ravel())

    def filter_banks(self, samples: Floats) -> Floats:
        """Kaldi's log filter banks, `(n_frames, 80)`: as `kaldi_native_fbank` gives them, but all at once."""
        frames = sliding_window_view(samples, _FRAME)[::_SHIFT]
        frames = frames - frames.mean(axis=1, keepdims=True)
        padded = np.zeros((len(frames), _N_FFT), np.float32)
        padded[:, :_FRAME] = frames - np.float32(0.97) * np.hstack([frames[:, :1], frames[:, :-1]])
        padded[:, :_FRAME] *= (_WINDOWS[self.family] * _SAMPLE_SCALES[self.family]).astype(np.float32)
        energies = np.abs(np.fft.rfft(padded, norm="ortho")) ** 2 @ self._mel_filters * _N_FFT
        return np.log(np.maximum(energies, np.finfo(np.float32).eps))

    @cached_property
    def fingerprint(self) -> Floats:
        """The output on a fixed signal. Unlike a file's hash, it covers the front end and the runtime."""
        times = np.arange(int(2.7 * RATE)) / RATE
        phase = 2 * np.pi * (130 * times + 6 * np.sin(5 * times))
        voice = sum(np.sin(k * phase) * (1.1 + np.sin(k * (0.7 + 0.3 * times))) / k for k in range(1, 48))
        hiss = np.sin(np.arange(len(times)) ** 2 * 0.61803) / 50
        return self.embed(full_scale(voice * (1.1 + np.sin(19 * times)) + hiss))

    def has_fingerprint(self, fingerprint: Floats) -> bool:
        own = self.fingerprint
        return own.shape == fingerprint.shape and bool(own @ fingerprint > _SAME_NETWORK_COSINE)

    @cached_property
    def _mel_filters(self) -> Floats:
        options = kaldi_native_fbank.FbankOptions()
        options.mel_opts.num_bins = _N_BINS
        banks = kaldi_native_fbank.MelBanks(options.mel_opts, options.frame_opts, 1.0)
        return np.array(banks.get_matrix(), np.float32).T
