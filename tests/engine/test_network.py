import threading
from concurrent.futures import ThreadPoolExecutor

import kaldi_native_fbank
import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose

from engine.audio.channels import telephone
from engine.audio.clip import listen
from engine.audio.decoding import RATE, full_scale
from engine.background.bundle import Background
from engine.errors import BrevoxError
from engine.models.context_gates import with_gates_by_segment
from engine.models.network import Network


@pytest.mark.parametrize(
    ("family", "window", "scale"), [("3d-speaker", "povey", 1), ("wespeaker", "hamming", 32768)]
)
def test_filter_banks_match_kaldi(speech, family, window, scale):
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type, options.mel_opts.num_bins = 0, window, 80
    kaldi = kaldi_native_fbank.OnlineFbank(options)
    kaldi.accept_waveform(RATE, (speech * scale).tolist())
    expected = [kaldi.get_frame(index) for index in range(kaldi.num_frames_ready)]
    assert_allclose(Network(None, family).filter_banks(speech), expected, atol=0.01)


def test_a_file_that_is_no_network_is_refused(tmp_path):
    (tmp_path / "model.onnx").write_text("<html>Not found</html>")
    with pytest.raises(BrevoxError) as caught:
        Network.load(tmp_path / "model.onnx")
    assert caught.value.code == "bad_network"


def test_embeddings_of_one_voice_lie_together(shared_data, voices):
    network = Network.load(shared_data / "models/campplus-for-tests.onnx")
    first, second = (np.array([network.embed(full_scale(own[n])) for own in voices.values()]) for n in (0, 1))
    assert (first @ second.T).argmax(axis=1).tolist() == [0, 1, 2]
    assert network.has_fingerprint(network.fingerprint)
    assert not Network(network.session, "wespeaker").has_fingerprint(network.fingerprint)


def test_threads_run_the_network_side_by_side_and_get_their_own_vectors(voices):
    everyone_inside = threading.Barrier(len(voices), timeout=60)

    class WaitingNetwork:
        def embed(self, samples, band):
            everyone_inside.wait()
            return samples[:4]

    extractor, recordings = (
        Background.shipped().scorers["wide"].extractor,
        [own[0] for own in voices.values()],
    )
    with ThreadPoolExecutor(len(voices)) as pool:
        probes = list(
            pool.map(lambda samples: extractor.probe(listen(samples), WaitingNetwork()), recordings)
        )
    for samples, probe in zip(recordings, probes, strict=True):
        alone = extractor.probe(listen(samples), None)
        np.testing.assert_equal(probe.vectors, alone.vectors | {"network": alone.samples[:4]})


def test_by_telephone_the_network_ignores_what_lies_above_the_band(shared_data, speech, rng):
    network, call = Network.load(shared_data / "models/campplus-for-tests.onnx"), telephone(speech)
    spectrum = np.fft.rfft(rng.normal(0, 0.002, len(call)))
    spectrum[np.fft.rfftfreq(len(call), 1 / RATE) < 4500] = 0
    hissing = call + np.fft.irfft(spectrum, len(call)).astype(np.float32)
    assert network.embed(call, "narrow") @ network.embed(hissing, "narrow") > 0.999
    assert network.embed(call) @ network.embed(hissing) < 0.99


def test_gates_by_segment_give_the_same_output(shared_data, rng):
    file = shared_data / "models/campplus-for-tests.onnx"
    rewritten = with_gates_by_segment(file)
    assert "Expand" not in {node.op_type for node in onnx.load_from_string(rewritten).graph.node}
    original, faster = (onnxruntime.InferenceSession(model) for model in (file, rewritten))
    for n_frames in 58, 199, 200, 201, 298, 1500:  # 200 frames of input fill one segment
        inputs = {original.get_inputs()[0].name: rng.standard_normal((1, n_frames, 80), np.float32)}
        assert_allclose(faster.run(None, inputs), original.run(None, inputs), atol=1e-3)


def test_gates_that_pool_otherwise_are_left_alone(shared_data, tmp_path):
    model = onnx.load(shared_data / "models/campplus-for-tests.onnx")
    for attribute in (each for node in model.graph.node for each in node.attribute):
        if attribute.name == "ceil_mode":
            attribute.i = 0
    onnx.save(model, tmp_path / "other.onnx")
    assert onnx.load_from_string(with_gates_by_segment(tmp_path / "other.onnx")) == model
