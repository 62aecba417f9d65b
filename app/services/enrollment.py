"""Enrol a speaker, or give them more samples. A request is stored whole or not at all."""

import threading
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field

from app.errors import Conflict
from app.services import fitting, quality
from app.services.access import Actor
from app.services.index import Stale
from app.services.service import Service
from app.services.speakers import change_speaker
from app.services.uploads import Heard, Upload, hear
from app.store import audit, samples, speakers
from app.store.samples import SampleRecord
from app.store.speakers import Details, SpeakerRecord
from app.store.tables import now, ordered_id
from engine.errors import BadAudio
from engine.recognizer import clips_by_band

MAX_SAMPLES = 100

# The commit's own check makes enrolments of one name safe. Taking turns only saves them wasted fits.
_TURNS = [threading.Lock() for _ in range(256)]


@dataclass(frozen=True)
class Request:
    gallery: str
    name: str
    uploads: Sequence[Upload]
    channel: int | None = None
    if_exists: str = "add"
    details: Details = field(default_factory=Details)


@dataclass(frozen=True)
class Enrolled:
    speaker: SpeakerRecord
    extended: bool  # the speaker existed, and keeps their samples
    added: list[str]
    warnings: list[quality.Notice]


def enroll(service: Service, actor: Actor, request: Request) -> Enrolled:
    at_first = _find(service, request)
    heard = [_hear(n, request) for n in range(len(request.uploads))]
    with _TURNS[hash((request.gallery, request.name)) % len(_TURNS)]:
        while True:  # a round is lost only to another request that succeeded
            speaker = _find(service, request)
            if at_first and (speaker is None or speaker.id != at_first.id):
                raise Conflict(
                    "speaker_gone",
                    "The speaker was deleted or renamed during this request, so nothing was stored. "
                    "Send it again to enrol them anew.",
                )
            at_first = speaker
            try:
                return _attempt(service, actor, request, heard, speaker)
            except Stale:
                continue


def _find(service: Service, request: Request) -> SpeakerRecord | None:
    with service.store.read() as session:
        speaker = speakers.named(session, request.gallery, request.name)
    if speaker and request.if_exists == "error":
        raise Conflict(
            "speaker_exists",
            f"{request.name!r} is enrolled already. Use another name, or set `if_exists` to add or replace.",
        )
    return speaker


def _hear(n: int, request: Request) -> Heard:
    upload = request.uploads[n]
    try:
        return hear(upload, request.channel)
    except BadAudio as error:
        which = f"Clip {n + 1} of {len(request.uploads)} ({upload.filename[:200]!r})"
        raise BadAudio(error.code, f"{which}: {error.detail} Nothing was stored.") from error


def _attempt(
    service: Service, actor: Actor, request: Request, heard: list[Heard], speaker: SpeakerRecord | None
) -> Enrolled:
    extended = speaker is not None and request.if_exists == "add"
    kept = speaker.samples if speaker and extended else []
    speaker_id = speaker.id if speaker else uuid.uuid4().hex
    new = _new_samples(service, speaker_id, heard, kept)
    repeated = "The speaker already has this audio, so it is kept once."
    warnings = [quality.Notice("duplicate", repeated, n) for n in range(len(heard)) if n not in new]
    if speaker and not new:
        if request.details:
            speaker = change_speaker(service, actor, speaker.id, request.details)
        return Enrolled(speaker, extended, [], warnings)

    clips = {n: heard[n].clip for n in new}
    warnings += quality.review(
        service, actor, request.gallery, clips, speaker=speaker, keeps_samples=extended
    )
    everything = [*(fitting.stored_clips(service, speaker) if speaker and kept else []), *clips.values()]
    # A speaker with many samples is fitted from a few, and the new ones may not be among them.
    is_used = any(clip in used for used in clips_by_band(everything).values() for clip in clips.values())
    replaced = [sample.id for sample in speaker.samples] if speaker and not extended else []
    with fitting.refitted(
        service, speaker_id, request.gallery, request.name, everything if is_used else None, was=speaker
    ) as session:
        samples.remove(session, replaced)
        for n, sample in new.items():
            samples.add(session, speaker_id, sample, _pcm(heard[n]))
        speakers.change(session, speaker_id, request.gallery, request.details)
        outcome = "added" if extended else "replaced" if replaced else "created"
        audit.add(session, audit.Entry(actor.id, "enroll", request.gallery, speaker_id, outcome))
        stored = speakers.get(session, speaker_id)
    if replaced:
        service.store.database.scrub()
    assert stored is not None
    added = [sample.id for sample in new.values()]
    return Enrolled(stored, extended, added, sorted(warnings, key=lambda notice: notice.clip))


def _new_samples(
    service: Service, speaker_id: str, heard: list[Heard], kept: list[SampleRecord]
) -> dict[int, SampleRecord]:
    """The audio that the speaker doesn't have yet, by its place in the request."""
    seen = {sample.digest for sample in kept}
    new = {}
    for n, one in enumerate(heard):
        digest = service.store.cipher.digest(_pcm(one), f"audio {speaker_id}")
        if digest not in seen:
            seen.add(digest)
            clip = one.clip
            new[n] = SampleRecord(
                ordered_id(),
                digest,
                round(clip.seconds, 3),
                clip.speech_seconds,
                clip.band,
                round(clip.snr_db, 1),
                now(),
            )
    if len(seen) > MAX_SAMPLES:
        raise Conflict(
            "too_many_samples",
            f"A speaker can have {MAX_SAMPLES} samples, and this would make {len(seen)}. "
            "Delete some, or set `if_exists` to replace.",
        )
    return new


def _pcm(heard: Heard) -> bytes:
    return heard.recording.samples.astype("<i2", copy=False).tobytes()
