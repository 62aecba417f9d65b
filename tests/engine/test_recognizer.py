import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.audio.channels import telephone
from engine.audio.clip import Clip, listen
from engine.audio.decoding import RATE, full_scale
from engine.audio.voice_activity import WINDOW
from engine.background.bundle import Background
from engine.errors import BadAudio, BrevoxError
from engine.gallery import Gallery
from engine.recognizer import METHODS, Recognizer
from engine.voiceprint import Voiceprint

seeded = settings(derandomize=True, database=None, deadline=None)

SHAPES = {
    "silence": lambda n, rng: np.zeros(n),
    "constant": lambda n, rng: np.ones(n),
    "click": lambda n, rng: np.eye(1, n, rng.integers(n))[0],
    "tone": lambda n, rng: np.sin(np.arange(n) * rng.uniform(0, np.pi)),
    "highest tone": lambda n, rng: (-1.0) ** np.arange(n),
    "square wave": lambda n, rng: np.sign(np.sin(np.arange(n) * rng.uniform(0.01, 1))),
    "ramp": lambda n, rng: np.linspace(-1, 1, n),
    "hiss": lambda n, rng: rng.uniform(-1, 1, n),
}


@st.composite
def signals(draw):
    """One to three stretches of odd sounds, at levels from far below to far above any real one."""
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    stretch = st.tuples(st.sampled_from(sorted(SHAPES)), st.integers(11_000, 20_000), st.integers(-30, 30))
    stretches = draw(st.lists(stretch, min_size=1, max_size=3))
    return np.concatenate([SHAPES[shape](n, rng) * 10.0**power for shape, n, power in stretches]).astype(
        np.float32
    )


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer(Background.shipped())


@pytest.fixture(scope="module")
def voiceprints(recognizer, voices):
    return {voice: recognizer.enroll([listen(own[0])]) for voice, own in voices.items()}


@pytest.fixture(scope="module")
def gallery(voiceprints):
    return Gallery.of(voiceprints)


def scores(answer):
    return {candidate.id: candidate.score for candidate in answer.candidates}


def is_finite(answer):
    numbers = [answer.threshold, *scores(answer).values(), *(it.probability for it in answer.candidates)]
    return np.isfinite(
        numbers + [score for ranking in answer.rankings.values() for _, score in ranking]
    ).all()


@pytest.mark.parametrize("method", METHODS)
def test_every_method_names_a_voice(recognizer, gallery, voices, method):
    assert recognizer.identify(listen(voices["john"][1]), gallery, method=method).speaker == "john"


def test_a_stranger_is_unknown_unless_the_set_is_closed(recognizer, gallery, voices):
    clip, others = listen(voices["john"][1]), ["cori", "linda"]
    assert recognizer.identify(clip, gallery, candidates=others).reason == "below_threshold"
    closed = recognizer.identify(clip, gallery, candidates=others, closed_set=True)
    assert closed.speaker in others
    assert sum(candidate.probability for candidate in closed.candidates) == pytest.approx(1)


def test_one_voice_under_two_names_is_ambiguous(recognizer, voiceprints, voices):
    twins = Gallery.of({"john": voiceprints["john"], "jack": voiceprints["john"]})
    assert recognizer.identify(listen(voices["john"][1]), twins).reason == "ambiguous"


def test_only_a_close_call_is_rescored_by_frames(recognizer, gallery, voiceprints, voices):
    def rounds(among):
        return [name for name, _ in recognizer.identify(listen(voices["cori"][1]), among).rounds]

    assert rounds(gallery) == ["shortlist", "vectors"]
    assert rounds(Gallery.of(voiceprints | {"twin": voiceprints["cori"]})) == [
        "shortlist",
        "vectors",
        "frames",
    ]


def test_explaining_ranks_by_every_system_and_changes_no_score(recognizer, gallery, voices):
    plain, explained = (
        recognizer.identify(listen(voices["cori"][1]), gallery, explain=it) for it in (False, True)
    )
    assert list(explained.rankings) == recognizer.systems
    assert explained.candidates == plain.candidates


def test_a_clip_that_was_identified_first_enrols_the_same(recognizer, gallery, voiceprints, voices):
    clip = listen(voices["john"][0])
    recognizer.identify(clip, gallery)
    assert recognizer.enroll([clip]).to_bytes() == voiceprints["john"].to_bytes()


def test_an_empty_gallery_says_so(recognizer, speech):
    answer = recognizer.identify(listen(speech), Gallery.of({}))
    assert (answer.reason, answer.candidates) == ("empty_gallery", [])


def test_the_threshold_rises_with_the_gallery_and_with_strictness(recognizer, gallery, speech):
    def threshold(**options):
        return recognizer.identify(listen(speech), gallery, **options).threshold

    assert threshold(candidates=["john"]) < threshold() < threshold(false_accept_rate=1e-4)


def test_telephone_and_wideband_meet_in_both_directions(recognizer, gallery, voiceprints, voices):
    assert recognizer.identify(listen(telephone(voices["john"][1])), gallery).speaker == "john"
    mixed = Gallery.of(voiceprints | {"john": recognizer.enroll([listen(telephone(voices["john"][0]))])})
    assert recognizer.identify(listen(voices["john"][1]), mixed).speaker == "john"


def test_the_shortlist_finds_a_speaker_in_a_crowd(recognizer, voiceprints, voices):
    crowd = {f"{name}{n}": voiceprints[name] for name in ("cori", "linda") for n in range(300)}
    gallery, clip = (
        Gallery.of({"leaver": voiceprints["john"]} | crowd | voiceprints),
        listen(voices["john"][1]),
    )
    gallery.remove("leaver")
    assert recognizer.identify(clip, gallery, closed_set=True).speaker == "john"
    with pytest.raises(BrevoxError, match="candidates"):
        recognizer.identify(clip, gallery, method="hc")


def test_stored_voiceprints_answer_alike(recognizer, voiceprints, gallery, speech):
    stored = Gallery.of({name: Voiceprint.from_bytes(own.to_bytes()) for name, own in voiceprints.items()})
    assert recognizer.identify(listen(speech), stored) == recognizer.identify(listen(speech), gallery)


@settings(seeded, max_examples=3)
@given(order=st.permutations(range(3)).filter(lambda order: order != [0, 1, 2]))
def test_the_order_of_a_speakers_samples_does_not_matter(recognizer, voices, order):
    clips = [listen(samples[: 2 * RATE]) for samples in voices["cori"][:3]]
    assert recognizer.enroll([clips[n] for n in order]).to_bytes() == recognizer.enroll(clips).to_bytes()


@settings(seeded, max_examples=8)
@given(order=st.permutations(["cori", "john", "linda"]), method=st.sampled_from(METHODS))
def test_the_order_of_enrolment_does_not_matter(recognizer, voiceprints, gallery, voices, order, method):
    clip, reordered = listen(voices["linda"][2]), Gallery.of({name: voiceprints[name] for name in order})
    expected, found = (scores(recognizer.identify(clip, it, method=method)) for it in (gallery, reordered))
    assert list(found) == list(expected)
    assert found == pytest.approx(expected, abs=1e-3)


@settings(seeded, max_examples=12)
@given(
    power=st.floats(-20, 20), offset=st.floats(-2, 2), sign=st.sampled_from([-1, 1]), on_phone=st.booleans()
)
def test_level_offset_and_polarity_change_no_score(
    recognizer, gallery, voices, power, offset, sign, on_phone
):
    samples = telephone(voices["cori"][2]) if on_phone else full_scale(voices["cori"][2])
    changed = (sign * samples.astype(float) + offset) * 10**power
    expected, found = (scores(recognizer.identify(listen(it), gallery)) for it in (samples, changed))
    assert found == pytest.approx(expected, abs=0.05)


def test_an_enrolments_level_offset_and_polarity_change_no_score(recognizer, gallery, speech, voices):
    changed = Gallery.of({"john": recognizer.enroll([listen(0.3 - speech.astype(float) / 50)])})
    clip = listen(voices["john"][1])
    expected = scores(recognizer.identify(clip, gallery, candidates=["john"]))
    assert scores(recognizer.identify(clip, changed)) == pytest.approx(expected, abs=0.3)


@settings(seeded, max_examples=25)
@given(signal=signals(), speech_power=st.integers(-30, 30))
def test_any_finite_signal_is_refused_or_gets_finite_scores(
    recognizer, gallery, speech, signal, speech_power
):
    try:
        clip = listen(np.concatenate([signal, speech * np.float32(10.0**speech_power)]))
    except BadAudio as refusal:
        assert refusal.code == "no_speech"
    else:
        assert is_finite(recognizer.identify(clip, gallery, explain=True))


@settings(seeded, max_examples=15)
@given(
    signal=signals(), band=st.sampled_from(["wide", "narrow"]), method=st.sampled_from(["calibrated", "hc"])
)
def test_scores_are_finite_even_if_the_speech_check_is_fooled(
    recognizer, voiceprints, speech, signal, band, method
):
    clip = Clip(full_scale(signal), np.ones(len(signal) // WINDOW, bool), band, 30.0)
    gallery = Gallery.of(voiceprints | {"odd": recognizer.enroll([clip])})
    assert is_finite(recognizer.identify(clip, gallery, method=method, explain=True))
    assert is_finite(recognizer.identify(listen(speech), gallery, method=method, explain=True))
