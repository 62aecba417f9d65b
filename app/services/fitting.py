"""Fit a speaker's voiceprints from their audio, and commit them with the samples they came from.

Fitting is slow, so it runs outside any transaction. The commit then checks that neither the speaker nor the
backgrounds changed meanwhile, and raises `Stale` if they did.
"""

import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from app import metrics
from app.services.index import Stale
from app.services.service import Service
from app.store import backgrounds, galleries, samples, speakers, voiceprints
from app.store.session import Session
from app.store.speakers import SpeakerRecord
from app.store.voiceprints import VoiceprintRecord
from engine.audio.clip import Clip, listen
from engine.errors import BadAudio

log = logging.getLogger(__name__)


def stored_clips(service: Service, speaker: SpeakerRecord, *, without: Collection[str] = ()) -> list[Clip]:
    with service.store.read() as session:
        audio = samples.audio_of(session, speaker.id)
    if audio.keys() != {sample.id for sample in speaker.samples}:
        raise Stale
    clips = []
    for sample_id in sorted(audio.keys() - without):
        try:
            with metrics.stage("speech_check"):
                clips.append(listen(np.frombuffer(audio[sample_id], "<i2")))
        except BadAudio as error:  # it passed once, but only just, or under another version
            log.warning("A stored sample is left out: %s", error, extra={"fields": {"sample": sample_id}})
    return clips


def fit(service: Service, speaker_id: str, clips: Sequence[Clip], background_id: str) -> VoiceprintRecord:
    if not clips:
        detail = f"Speaker {speaker_id} has no sample left that passes the speech check. Add one."
        raise BadAudio("no_speech", detail)
    recognizer = service.recognizers.get(background_id).recognizer
    with metrics.stage("fit"):
        voiceprint = recognizer.enroll(clips)
    return VoiceprintRecord(background_id, voiceprint.has_network, voiceprint.sketch, voiceprint.to_bytes())


@contextmanager
def refitted(
    service: Service,
    speaker_id: str,
    gallery: str,
    name: str,
    clips: Sequence[Clip] | None,
    *,
    was: SpeakerRecord | None,
) -> Iterator[Session]:
    """Open the transaction that makes or updates a speaker. The caller changes their samples in it.

    With None for `clips`, the speaker keeps their voiceprints.
    """
    state = service.backgrounds()
    fitted = [] if clips is None else [fit(service, speaker_id, clips, each) for each in state.ids]
    with metrics.stage("commit"), service.store.write() as session:
        if backgrounds.hold(session) != state:
            raise Stale
        galleries.create_if_new(session, gallery)
        revision = galleries.advance(session, gallery)
        if not is_unchanged(was, speakers.named(session, gallery, name)):
            raise Stale
        if was is None:
            speakers.create(session, speaker_id, gallery, name, revision=revision)
        else:
            speakers.set_version(session, speaker_id, revision)
        if was and fitted:
            voiceprints.remove(session, speaker_id)
        for record in fitted:
            voiceprints.add(session, speaker_id, gallery, record, revision=revision)
        yield session


def is_unchanged(was: SpeakerRecord | None, now: SpeakerRecord | None) -> bool:
    return (was and (was.id, was.version)) == (now and (now.id, now.version))
