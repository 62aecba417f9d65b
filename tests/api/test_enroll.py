import unicodedata
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import numpy as np
import pytest

from app.services import enrollment, fitting
from engine import extraction
from engine.audio.decoding import RATE, decode, to_wav
from tests.support import eventually, example, ok, refused


def warnings_of(answer):
    return {(warning["code"], warning["clip"]) for warning in answer["warnings"]}


def test_a_new_name_is_created_and_an_old_one_gets_more_samples(api):
    response = api.enroll("Ada", example("cori", 1))
    first = ok(response, 201)
    assert (first["name"], first["gallery"], len(first["samples"])) == ("Ada", api.gallery, 1)
    assert 2 < first["speech_seconds"] <= first["samples"][0]["seconds"]
    assert ok(api.get(response.headers["location"]))["samples"] == first["samples"]

    second = ok(api.enroll("Ada", example("cori", 2), example("cori", 3)))
    assert second["id"] == first["id"]
    assert [sample["id"] for sample in second["samples"]] == first["added"] + second["added"]
    assert second["speech_seconds"] == pytest.approx(
        sum(s["speech_seconds"] for s in second["samples"]), abs=0.01
    )
    assert second["warnings"] == []


def test_a_sample_that_a_fit_would_leave_out_is_stored_without_one(api, monkeypatch):
    monkeypatch.setattr(extraction, "MAX_ENROLMENT_CLIPS", 1)
    clips = [example("cori", n) for n in (1, 2, 3)]
    ok(api.enroll("At once", *clips), 201)
    monkeypatch.setattr(fitting, "fit", fit := Mock(wraps=fitting.fit))
    for name, order in ("Forwards", clips), ("Backwards", clips[::-1]):
        counts = [len(api.enroll(name, clip).json()["samples"]) for clip in order]
        assert counts == [1, 2, 3]
    assert fit.call_count < 6
    scores = [candidate["score"] for candidate in ok(api.identify(example("cori", 4)))["candidates"]]
    assert scores == pytest.approx([scores[0]] * 3)


def test_the_same_audio_is_kept_once(api):
    first = ok(api.enroll("Ada", example("cori", 1), example("cori", 1)), 201)
    assert (len(first["samples"]), warnings_of(first)) == (1, {("duplicate", 1)})
    again = ok(api.enroll("Ada", example("cori", 1), consent="By phone"))
    assert (again["samples"], again["added"], again["consent"]) == (first["samples"], [], "By phone")


def test_if_exists_replaces_or_refuses(api):
    first = ok(api.enroll("Ada", example("cori", 1), if_exists="error"), 201)
    refused(api.enroll("Ada", example("cori", 2), if_exists="error"), 409, "speaker_exists")
    assert ok(api.verify("Ada", example("john", 2)))["decision"] == "reject"
    replaced = ok(api.enroll("Ada", example("john", 1), if_exists="replace"), 201)
    assert (replaced["id"], [s["id"] for s in replaced["samples"]]) == (first["id"], replaced["added"])
    assert ok(api.verify("Ada", example("john", 2)))["decision"] == "accept"


def test_one_bad_clip_stores_nothing_and_is_named(api):
    detail = refused(api.enroll("Ada", example("cori", 1), ("notes.txt", b"Buy milk")), 422, "not_audio")
    assert "Clip 2 of 2 ('notes.txt')" in detail
    refused(api.speakers(), 404, "gallery_not_found")


def test_a_speaker_has_a_limited_number_of_samples(api, monkeypatch):
    monkeypatch.setattr(enrollment, "MAX_SAMPLES", 1)
    ok(api.enroll("Ada", example("cori", 1)), 201)
    refused(api.enroll("Ada", example("cori", 2)), 409, "too_many_samples")
    ok(api.enroll("Ada", example("cori", 1)))


def test_accents_and_padding_do_not_make_a_second_speaker(api):
    name = 'José <b>李</b> "ع" 👩‍🔬 \'; --'
    first = ok(api.enroll(f"\ufeff {unicodedata.normalize('NFD', name)}\u00a0\n", example("john", 1)), 201)
    assert first["name"] == name
    assert ok(api.enroll(name, example("john", 1)))["id"] == first["id"]
    assert ok(api.verify(f" {name}", example("john", 2)))["speaker"] == {"id": first["id"], "name": name}
    assert api.names(name=unicodedata.normalize("NFD", name)) == [name]


@pytest.mark.parametrize("name", ["", "  ", "a" * 201, "Ada\x1b[31m", "A\nda", "A\0da", "\u202eadA"])
def test_unusable_names_are_refused(quick, name):
    assert "`speaker`" in refused(quick.enroll(name, example("cori", 1)), 422, "invalid_request")


def test_short_and_clipped_samples_come_with_advice(quick):
    speech = decode(example("linda", 1)).samples.astype(np.int32)
    short, clipped = speech[: int(1.7 * RATE)], np.clip(speech * 20, -32767, 32767)
    answer = ok(quick.enroll("linda", to_wav(short), to_wav(clipped), gallery="advice"), 201)
    assert warnings_of(answer) >= {("little_speech", 0), ("clipping", 1)}


def test_a_sample_of_someone_else_is_pointed_out(api):
    john = ok(api.enroll("John", example("john", 1)), 201)
    assert ok(api.enroll("Cori", example("cori", 1)), 201)["warnings"] == []
    mixed_up = ok(api.enroll("Cori", example("cori", 2), example("john", 2)))
    assert warnings_of(mixed_up) == {("unlike_other_samples", 1), ("sounds_like_someone_else", 1)}
    assert mixed_up["warnings"][-1]["speaker"] == {"id": john["id"], "name": "John"}


@pytest.mark.parametrize("odd", [0, 2])
def test_the_odd_clip_of_a_first_enrolment_is_pointed_out(quick, odd):
    clips = [example("john" if n == odd else "cori", n + 1) for n in range(3)]
    assert warnings_of(ok(quick.enroll("Cori", *clips, gallery=f"odd {odd}"), 201)) == {
        ("unlike_other_samples", odd)
    }


def test_only_a_key_that_may_identify_is_told_whom_a_clip_sounds_like(api):
    john = ok(api.enroll("John", example("john", 1)), 201)
    response = api.enroll("Twin", example("john", 2), key=api.new_key("enroll")["key"])
    assert warnings_of(ok(response, 201)) == {("sounds_like_someone_else", 0)}
    assert "John" not in response.text
    assert john["id"] not in response.text


def test_a_speaker_is_erased_when_their_time_is_up(api):
    refused(api.enroll("Ada", example("cori", 1), expires_at="2020-01-01"), 422, "invalid_request")
    ada = ok(api.enroll("Ada", example("cori", 1), consent="Form 12", expires_at="2100-01-01"), 201)
    assert (ada["consent"], ada["expires_at"]) == ("Form 12", "2100-01-01T00:00:00Z")
    soon = datetime.now(UTC) + timedelta(seconds=1)
    ok(api.patch(f"/v1/speakers/{ada['id']}", json={"expires_at": soon.isoformat()}))
    eventually(lambda: api.names() == [])
    assert datetime.now(UTC) >= soon
    assert ok(api.identify(example("cori", 2)))["reason"] == "empty_gallery"
    last = ok(api.get("/v1/admin/audit", params={"subject": ada["id"]}))["items"][0]
    assert (last["actor"], last["action"]) == ("system", "expire")
