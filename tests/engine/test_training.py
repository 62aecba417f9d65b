import numpy as np
import pytest
import soxr

from engine.arrays import pack
from engine.audio.clip import listen
from engine.audio.decoding import RATE, full_scale, to_wav
from engine.background.bundle import Background
from engine.background.material import Workshop
from engine.background.spaces import Examples
from engine.background.training import train_background
from engine.errors import BrevoxError
from engine.gallery import Gallery
from engine.recognizer import Recognizer


@pytest.fixture(scope="module")
def corpus(voices, tmp_path_factory):
    """The smallest corpus that is allowed: each example voice at seven speeds, and one unreadable file."""
    folder = tmp_path_factory.mktemp("corpus")
    for voice, clips in voices.items():
        for speed in 0.76, 0.84, 0.92, 1, 1.08, 1.16, 1.24:
            (speaker := folder / f"{voice} {speed}").mkdir()
            for number, clip in enumerate(clips[:2]):
                samples = soxr.resample(full_scale(clip), RATE * speed, RATE)[: 3 * RATE]
                (speaker / f"{number}.wav").write_bytes(to_wav((samples * 20_000).astype(np.int16)))
    (speaker / "broken.wav").write_text("not audio")
    return folder


def test_a_trained_background_names_voices_and_is_the_same_every_time(corpus, voices):
    stages = set()
    background = train_background(corpus, network=None, progress=lambda stage, *_: stages.add(stage))
    assert len(background.speakers) == 21
    assert "Narrow band: trials" in stages

    recognizer = Recognizer(Background.from_bytes(background.to_bytes()))
    gallery = Gallery.of({voice: recognizer.enroll([listen(clips[2])]) for voice, clips in voices.items()})
    for voice, clips in voices.items():
        for method in "calibrated", "hc":
            assert (
                recognizer.identify(listen(clips[3]), gallery, method=method, closed_set=True).speaker
                == voice
            )

    assert train_background(corpus, network=None).id == background.id


def test_a_space_hears_only_the_speakers_that_it_is_allowed(rng):
    def space(vectors):
        rows = [({"any": vector}, n % 20, n % 20) for n, vector in enumerate(vectors)]
        return Examples.of(rows).space("any", np.arange(20) != 7)

    vectors = rng.normal(size=(200, 30))
    changed = vectors + 5 * (np.arange(200) % 20 == 7)[:, None]
    assert pack(vars(space(vectors))) == pack(vars(space(changed)))
    assert pack(vars(space(vectors))) != pack(vars(space(np.roll(changed, 1, axis=0))))


def test_each_item_of_a_stage_draws_its_own_numbers():
    draws = Workshop(0, lambda *_: None).map("stage", lambda _, rng: rng.random(), range(50))
    assert len(set(draws)) == 50
    assert draws != Workshop(1, lambda *_: None).map("stage", lambda _, rng: rng.random(), range(50))


@pytest.mark.parametrize(
    "data", [b"", b"not a background", pack({"about/json": np.frombuffer(b"{}", np.uint8)})]
)
def test_a_file_that_is_no_background_is_refused(data):
    with pytest.raises(BrevoxError) as refusal:
        Background.from_bytes(data)
    assert refusal.value.code == "bad_background"


def test_the_shipped_background_is_small():
    assert len(Background.shipped().to_bytes()) < 15_000_000
