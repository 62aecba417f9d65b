"""Accuracy on voices/benchmark, through the service's recognizer: `python -m benchmarks.accuracy`."""

import argparse
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from benchmarks.data import network_file, noises, voices
from benchmarks.tables import percent, print_table
from engine.arrays import Floats, Indices, Mask, Signal
from engine.audio.clip import listen
from engine.audio.decoding import full_scale
from engine.background.bundle import Background
from engine.errors import BadAudio
from engine.evaluation import metrics
from engine.evaluation.conditions import Condition, degrade
from engine.evaluation.protocol import open_set_gallery, open_set_truth
from engine.fusion.decision import reason_to_withhold, threshold_for
from engine.gallery import Gallery
from engine.models.network import Network
from engine.recognizer import Recognizer, shortlist_size

WITH_NETWORK, BUILT_IN, PEER = "With the network", "Built-in only", "sherpa-onnx"


@dataclass(frozen=True)
class Case:
    title: str
    probe_seconds: float = 3
    enrolment_seconds: float = 3
    condition: Condition = "clean"
    enrolment_condition: Condition = "clean"
    every: int = 1  # take every n-th probe

    def probes(self) -> list[tuple[int, Signal]]:
        rng = np.random.default_rng(0)
        chosen = voices().probes(self.probe_seconds)[:: self.every]
        return [
            (speaker, degrade(samples, self.condition, rng, noises=noises())) for speaker, samples in chosen
        ]


MAIN_CASES = (
    Case("Clean"),
    Case("Telephone", condition="telephone", every=2),
    Case("Noise", condition="noise", every=2),
)
OTHER_CASES = (
    Case("1 s probes", 1, every=7),
    Case("1.5 s probes", 1.5, every=5),
    Case("6 s against 6 s", 6, 6, every=2),
    Case("12 s against 12 s", 12, 12),
    Case("Telephone against telephone", condition="telephone", enrolment_condition="telephone", every=2),
    Case("Clean probes, telephone enrolment", enrolment_condition="telephone", every=4),
)


@dataclass(frozen=True)
class Outcome:
    truth: Indices
    scores: Floats  # (n_probes, n_speakers)
    first: Indices  # whom the service ranks first, after its shortlist
    shortlisted: Mask  # whether the right speaker was on the shortlist

    def top_1(self, rows: Mask | slice = slice(None)) -> float:
        return float((self.first == self.truth)[rows].mean())

    def eer(self, speakers: Mask | None = None) -> float:
        """Among these speakers alone, if given."""
        if speakers is None:
            return metrics.equal_error_rate(*metrics.split_trials(self.scores, self.truth))
        rows = speakers[self.truth]
        truth = (np.cumsum(speakers) - 1)[self.truth[rows]]
        return metrics.equal_error_rate(*metrics.split_trials(self.scores[rows][:, speakers], truth))

    def open_set(self) -> float:
        columns = open_set_gallery(range(self.scores.shape[1]))
        return metrics.open_set_accuracy(self.scores[:, columns], open_set_truth(self.truth))


@cache
def recognizer(contender: str) -> Recognizer:
    return Recognizer(
        Background.shipped(), Network.load(network_file()) if contender == WITH_NETWORK else None
    )


def enrolments(seconds: float, condition: Condition) -> dict[str, Signal]:
    rng = np.random.default_rng(0)
    return {name: degrade(samples, condition, rng) for name, samples in voices().enrolments(seconds).items()}


@cache
def gallery(contender: str, seconds: float, condition: Condition) -> Gallery:
    """A speaker whose enrolment is refused is left out, and all their probes are errors."""
    voiceprints = {}
    for name, samples in enrolments(seconds, condition).items():
        try:
            voiceprints[name] = recognizer(contender).enroll([listen(samples)])
        except BadAudio as error:
            print(f"{name} was not enrolled: {error}")
    return Gallery.of(voiceprints)


def measure(contender: str, case: Case) -> Outcome:
    names, probes = voices().names, case.probes()
    truth = np.array([speaker for speaker, _ in probes])
    if contender == PEER:
        from benchmarks.peer import Peer

        peer = Peer()
        enrolled = enrolments(case.enrolment_seconds, case.enrolment_condition).values()
        models = np.array([peer.embed(full_scale(samples)) for samples in enrolled])
        cosines = np.array([peer.embed(full_scale(samples)) for _, samples in probes]) @ models.T
        return Outcome(truth, cosines, cosines.argmax(axis=1), np.ones(len(truth), np.bool_))

    speakers = gallery(contender, case.enrolment_seconds, case.enrolment_condition)
    scores = np.full((len(probes), len(names)), metrics.REFUSED)
    first, shortlisted = np.full(len(probes), -1), np.ones(len(probes), np.bool_)
    for row, (speaker, samples) in enumerate(probes):
        try:
            answer = recognizer(contender).identify(listen(samples), speakers, score_everyone=True)
        except BadAudio:
            continue
        scores[row] = [answer.scores.get(name, metrics.REFUSED) for name in names]
        first[row] = names.index(answer.candidates[0].id)
        shortlisted[row] = names[speaker] in dict(answer.rounds)["shortlist"]
    return Outcome(truth, scores, first, shortlisted)


def what_each_system_adds() -> list[list[str]]:
    """Each system alone, and the built-in ones' weighted sum without it, on every second clean probe."""
    names, speakers, systems = (
        voices().names,
        gallery(WITH_NETWORK, 3, "clean"),
        recognizer(WITH_NETWORK).systems,
    )
    probes = Case("Clean", every=2).probes()
    truth, scores = (
        np.array([speaker for speaker, _ in probes]),
        np.zeros((len(probes), len(systems), len(names))),
    )
    for row, (_, samples) in zip(scores, probes, strict=True):
        with suppress(BadAudio):
            answer = recognizer(WITH_NETWORK).identify(
                listen(samples), speakers, top_k=len(names), explain=True
            )
            row[:] = [[by_name[name] for name in names] for by_name in map(dict, answer.rankings.values())]

    def figures(matrix: Floats) -> str:
        eer = metrics.equal_error_rate(*metrics.split_trials(matrix, truth))
        return f"{percent(float(metrics.in_top(matrix, truth).mean()))} / {percent(eer, 2)}"

    weights = np.append(Background.shipped().scorers["wide"].modes[False].of_all.weights[0], 0)
    return [
        [name, figures(alone), figures(np.delete(weights, n) @ np.delete(scores, n, axis=1))]
        for n, (name, alone) in enumerate(zip(systems, scores.transpose(1, 0, 2), strict=True))
    ]


def default_decisions(
    contender: str, case: Case, outcome: Outcome, size: int, pool: Indices
) -> tuple[float, float]:
    """Strangers named and enrolled speakers named correctly, over random galleries from a pool."""
    band = "narrow" if "telephone" in (case.condition, case.enrolment_condition) else "wide"
    calibration = Background.shipped().scorers[band].modes[contender == WITH_NETWORK].calibration  # type: ignore[index]
    rng, rows = np.random.default_rng(0), np.isin(outcome.truth, pool)
    named, truths = [], []
    for members in (rng.permutation(pool)[:size] for _ in range(max(12, 60 // size))):
        for truth, scores in zip(outcome.truth[rows], outcome.scores[rows][:, members], strict=True):
            order = np.argsort(-scores)[: shortlist_size(size)]
            refused = scores[order[0]] == metrics.REFUSED
            unknown = refused or reason_to_withhold(
                scores[order], threshold_for(scores[order], size, 0.01, calibration)
            )
            named.append(-1 if unknown else members[order[0]])
            truths.append(truth if truth in members else metrics.STRANGER)
    right, _, strangers = metrics.decision_rates(np.array(named), np.array(truths))
    return strangers, right


def print_results(outcomes: dict[tuple[str, Case], Outcome], cases: Sequence[Case]) -> None:
    ours, phones = (WITH_NETWORK, BUILT_IN), np.char.startswith(voices().names, "phones")
    rows = []
    for case in cases:
        found = [outcomes[who, case] for who in (*ours, PEER) if (who, case) in outcomes]
        cells = [
            f"{percent(each.top_1())} / {percent(each.eer(), 2)} / {percent(each.open_set())}"
            for each in found
        ]
        rows.append(
            [case.title, *cells, *["–"] * (3 - len(found)), percent(float((found[0].first < 0).mean()))]
        )
    print_table("Top-1 / EER / open set, %", ["Probes", *ours, PEER, "Refused"], rows)

    clean = [outcomes[who, MAIN_CASES[0]] for who in (*ours, PEER)]
    rows = [
        [
            title,
            *(f"{percent(each.top_1(group[each.truth]))} / {percent(each.eer(group), 2)}" for each in clean),
        ]
        for title, group in (("books", ~phones), ("phones", phones))
    ]
    rows.append(
        ["Lost by the shortlist", *(percent(1 - float(each.shortlisted.mean())) for each in clean[:2]), "–"]
    )
    rows.append(
        [
            "Cllr",
            *(f"{metrics.cllr(*metrics.split_trials(each.scores, each.truth)):.3f}" for each in clean[:2]),
            "–",
        ]
    )
    print_table("Clean probes: top-1 / EER within the group, %", ["Group", *ours, PEER], rows)

    pools = {"all": np.arange(len(phones)), "phones": np.flatnonzero(phones)}
    rows = []
    for who, case, (title, pool) in product(ours, cases, pools.items()):
        if case in MAIN_CASES or title == "all":
            rates = [default_decisions(who, case, outcomes[who, case], size, pool) for size in (1, 10, 69)]
            rows.append([who, case.title, title, *(f"{percent(a, 2)} / {percent(b)}" for a, b in rates)])
    title = "At the default threshold: strangers named / enrolled speakers named correctly, %"
    print_table(title, ["Systems", "Probes", "Speakers", "Gallery of 1", "10", "69"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only 3 s against 3 s")
    cases = MAIN_CASES if parser.parse_args().quick else MAIN_CASES + OTHER_CASES
    jobs = [*product((WITH_NETWORK, BUILT_IN), cases), *product([PEER], MAIN_CASES)]
    voices()  # decoded once, before the workers fork
    with ProcessPoolExecutor() as pool:
        by_system = pool.submit(what_each_system_adds)
        outcomes = dict(zip(jobs, pool.map(measure, *zip(*jobs, strict=True)), strict=True))
    print_results(outcomes, cases)
    print_table("Top-1 / EER, %", ["System", "Alone", "The built-in systems without it"], by_system.result())


if __name__ == "__main__":
    main()
