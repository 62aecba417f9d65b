"""What a run asks of whatever it measures, and the live pipeline in that form."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from engine.audio.clip import Clip
from engine.evaluation.measuring import Answer, OpenAnswer
from engine.evaluation.protocol import open_set_gallery
from engine.fusion.calibration import Calibration
from engine.gallery import Gallery
from engine.recognizer import Recognizer
from engine.voiceprint import Voiceprint

Speaker = TypeVar("Speaker")
Judge = Callable[[Clip], dict[str, Answer]]


class Scorer(Protocol[Speaker]):
    @property
    def methods(self) -> list[str]: ...

    def enrol(self, clips: Sequence[Clip]) -> Speaker: ...

    def judge(self, speakers: Mapping[str, Speaker]) -> Judge:
        """A function from a probe to each method's answer, with these speakers as the gallery."""


@dataclass(frozen=True)
class ServiceScorer:
    recognizer: Recognizer
    false_accept_rate: float
    calibration: Calibration | None

    @property
    def methods(self) -> list[str]:
        return ["service"]

    def enrol(self, clips: Sequence[Clip]) -> Voiceprint:
        return self.recognizer.enroll(clips)

    def judge(self, speakers: Mapping[str, Voiceprint]) -> Judge:
        column = {name: index for index, name in enumerate(speakers)}
        open_names = open_set_gallery(list(speakers))
        everyone, half = Gallery.of(speakers), Gallery.of({name: speakers[name] for name in open_names})
        identify = partial(
            self.recognizer.identify, false_accept_rate=self.false_accept_rate, calibration=self.calibration
        )

        def answer(clip: Clip) -> dict[str, Answer]:
            closed = identify(clip, everyone, score_everyone=True)
            # Asked again, since the shortlist and the threshold depend on who is enrolled. This is also
            # the call to time: the one above scores every speaker, which the service never does.
            start = time.perf_counter()
            opened = identify(replace(clip), half)  # a copy has to be analysed anew
            seconds = time.perf_counter() - start
            first = opened.candidates[0]
            return {
                "service": Answer(
                    scores=np.array([closed.scores[name] for name in speakers]),
                    best=[column[candidate.id] for candidate in closed.candidates],
                    open_set=OpenAnswer(open_names.index(first.id), first.score, opened.decision == "match"),
                    seconds=seconds,
                )
            }

        return answer
