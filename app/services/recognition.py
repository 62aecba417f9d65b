"""Identify and verify."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from app import metrics
from app.errors import NotFound, Unavailable
from app.services.access import Actor
from app.services.index import GalleryIndex, Stale
from app.services.service import Service
from app.store import audit, speakers
from app.store.session import Session
from engine.audio.clip import Clip
from engine.recognizer import Identification

_ATTEMPTS = 8


@dataclass(frozen=True)
class Question:
    gallery: str
    candidates: Sequence[str] | None = None  # names
    method: str = "calibrated"
    top_k: int = 5
    closed_set: bool = False
    false_accept_rate: float = 0.01
    explain: bool = False


@dataclass(frozen=True)
class Answer:
    result: Identification
    names: dict[str, str]  # of the candidates, and with `explain` of everyone in the result


def identify(service: Service, actor: Actor, clip: Clip, question: Question) -> Answer:
    answer = compare(service, clip, question)
    _record(
        service,
        audit.Entry(actor.id, "identify", question.gallery, answer.result.speaker, answer.result.decision),
    )
    return answer


def verify(
    service: Service, actor: Actor, clip: Clip, *, gallery: str, name: str, false_accept_rate: float
) -> Answer:
    """The claimed speaker is the answer's only candidate."""
    answer = compare(service, clip, Question(gallery, [name], false_accept_rate=false_accept_rate))
    _record(
        service, audit.Entry(actor.id, "verify", gallery, answer.result.candidates[0].id, verdict(answer))
    )
    return answer


def verdict(answer: Answer) -> Literal["accept", "reject"]:
    return "accept" if answer.result.decision == "match" else "reject"


def compare(service: Service, clip: Clip, question: Question) -> Answer:
    """Ask the gallery as it is now, and leave no record."""
    for _ in range(_ATTEMPTS):
        try:
            return _attempt(service, clip, question)
        except Stale:
            continue
    raise Unavailable("overloaded", "The gallery is changing too fast to answer. Try again shortly.")


def _attempt(service: Service, clip: Clip, question: Question) -> Answer:
    with metrics.stage("gallery"), service.store.read() as session:
        index = service.indexes.current(session, question.gallery)
        ids = None if question.candidates is None else _ids(session, question.gallery, question.candidates)
    if ids and not all(speaker_id in index.gallery for speaker_id in ids):
        raise Stale
    result = _identify(service, index, clip, question, ids)
    mentioned = _mentioned(result, explain=question.explain)
    with metrics.stage("names"), service.store.read() as session:
        names = speakers.names_of(session, mentioned)
    if len(names) < len(mentioned) or (ids and not result.candidates):  # someone was deleted meanwhile
        raise Stale
    return Answer(result, names)


def _identify(
    service: Service, index: GalleryIndex, clip: Clip, question: Question, ids: list[str] | None
) -> Identification:
    loaded = service.recognizers.get(index.background_id)
    had_network = index.gallery.has_network
    try:
        with metrics.stage("identify"):
            result = loaded.recognizer.identify(
                clip,
                index.gallery,
                method=question.method,
                candidates=ids,
                top_k=question.top_k,
                closed_set=question.closed_set,
                false_accept_rate=question.false_accept_rate,
                explain=question.explain,
                calibration=index.calibrations.get(loaded.has_network and had_network),
            )
    except KeyError:  # a missing vector, if a process without the network has just refitted someone
        with service.store.read() as session:
            if service.indexes.current(session, index.name).gallery.has_network == had_network:
                raise
        raise Stale from None
    if index.gallery.has_network != had_network:  # the calibration may be the wrong one
        raise Stale
    return result


def _ids(session: Session, gallery: str, names: Sequence[str]) -> list[str]:
    found = speakers.ids_of(session, gallery, names)
    if unknown := [name for name in names if name not in found]:
        raise NotFound(
            "speaker_not_found",
            f"The gallery {gallery!r} has no speaker {', '.join(map(repr, unknown[:10]))}. "
            "Check the name, or enrol them first.",
        )
    return sorted(found.values())


def _mentioned(result: Identification, *, explain: bool) -> set[str]:
    ids = {candidate.id for candidate in result.candidates}
    if result.speaker is not None:
        ids.add(result.speaker)
    if explain:
        ids.update(speaker_id for ranking in result.rankings.values() for speaker_id, _ in ranking)
        ids.update(speaker_id for _, survivors in result.rounds for speaker_id in survivors)
    return ids


def _record(service: Service, entry: audit.Entry) -> None:
    service.audit.add(entry)
    metrics.decisions.labels(entry.outcome).inc()
