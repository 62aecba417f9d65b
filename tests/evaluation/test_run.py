import csv
import io

import numpy as np
import pytest
import soxr

from engine.audio.clip import listen
from engine.audio.decoding import RATE
from engine.errors import BrevoxError
from engine.evaluation.datasets import Dataset, Take, held_out
from engine.evaluation.recalibration import Refit, refit
from engine.evaluation.report import html_report
from engine.evaluation.results import Result
from engine.evaluation.run import evaluate
from engine.evaluation.settings import EvaluationSettings, Selection
from engine.evaluation.studies import STUDIES
from engine.evaluation.tables import summary_csv, trials_csv
from engine.features.front_ends import Cepstra
from engine.fusion.calibration import Calibration
from engine.gallery import Gallery

FORMULA, MARKUP = '=HYPERLINK("x")', "<script>alert(1)</script>"
FEW_STREAMS = {"sizes_ms": [12, 20], "shifts_ms": [10.5]}
QUICK = {
    "analysis": FEW_STREAMS | {"size": 16},
    "models": {"som_steps": 50, "lvq_steps": 50},
    "systems": FEW_STREAMS | {"som_steps": 50, "lvq_steps": 50},
}
QUICK |= {"fusion": QUICK["systems"], "summary": QUICK["systems"]}


def protocol(speakers):
    """Each speaker enrols from their first clip."""

    def takes(name, clips, first):
        return [Take(f"{name}/{n}", lambda clip=clip: clip) for n, clip in enumerate(clips, first)]

    sittings = {name: [takes(name, own[:1], 0), takes(name, own[1:], 1)] for name, own in speakers.items()}
    return Dataset("voices", "protocol", sittings)


def alone(**system):
    return {"name": " ".join(map(str, system.values())), "systems": [system]}


def figures(row):
    return row.model_dump(exclude={"ms_per_probe"})


@pytest.fixture(scope="module")
def awkward(audio):
    """Names that spreadsheets and browsers would run, and one probe without speech."""
    hiss = np.random.default_rng(0).integers(-999, 999, 3 * RATE, np.int16)
    return {FORMULA: [*audio["cori"][:3], hiss], MARKUP: audio["john"][:3], "Zoë": audio["linda"][:3]}


@pytest.fixture(scope="module")
def result(awkward, recognizer):
    settings = EvaluationSettings(
        enroll_seconds=[2, 3], probe_seconds=3, conditions=["clean", "noise"], trials=True
    )
    return evaluate(settings, protocol(awkward), recognizer)


def test_the_service_study_scores_as_the_recognizer_does(result, awkward, recognizer):
    voiceprints = {name: recognizer.enroll([listen(own[0][: 3 * RATE])]) for name, own in awkward.items()}
    answer = recognizer.identify(listen(awkward["Zoë"][1][: 3 * RATE]), Gallery.of(voiceprints))
    row = next(row for row in result.rows if (row.enroll_seconds, row.condition) == (3, "clean"))
    trial = next(trial for trial in row.trials if trial.probe == "Zoë/1 @ 0 s")
    expected = {candidate.id: candidate.score for candidate in answer.candidates}
    assert dict(zip(result.speakers, trial.scores, strict=True)) == pytest.approx(expected, abs=1e-3)


def test_a_refused_probe_counts_as_an_error(result):
    row = result.rows[1]
    assert row.refused == 1
    assert row.top1.value == row.top5.value == (row.probes - 1) / row.probes
    assert [(cell.speaker, cell.count) for cell in row.confusion if cell.named is None] == [(FORMULA, 1)]
    assert row.open_set.decisions.named_wrongly == 0


def test_conditions_change_the_probes(result):
    clean, noisy = (row.trials[0].scores for row in result.rows if row.enroll_seconds == 3)
    assert clean != noisy
    assert result.sources == {"noise": "synthetic"}


def test_a_result_survives_json(result):
    assert Result.model_validate_json(result.model_dump_json()) == result


def test_tables_hold_every_row_and_trial_and_no_formula(result):
    summary, trials = (
        list(csv.DictReader(io.StringIO(text[1:]))) for text in (summary_csv(result), trials_csv(result))
    )
    assert [float(line["top1"]) for line in summary] == pytest.approx(
        [row.top1.value for row in result.rows], abs=1e-5
    )
    assert len(trials) == 3 * sum(row.probes for row in result.rows)
    assert {line["enrolled"] for line in trials} == {"'" + FORMULA, MARKUP, "Zoë"}
    assert min(float(line["score"]) for line in trials if line["score"]) < 0


def test_the_report_is_self_contained_and_keeps_names_as_text(result):
    page = html_report(result, names={"Zoë": "Zoë Lee"})
    for title in (
        "Accuracy against length",
        "DET curves",
        "Score distributions",
        "Confusion matrix",
        "Zoë Lee",
    ):
        assert title in page
    assert "&lt;script&gt;" in page
    assert not any(text in page for text in ("<script", "<link", "src=", "http://", "https://"))


def test_a_run_in_which_every_probe_is_refused_still_reports(audio, awkward, recognizer):
    hiss = awkward[FORMULA][-1]
    dataset = protocol({"a": [audio["cori"][0], hiss], "b": [audio["john"][0], hiss[::-1]]})
    refused = evaluate(EvaluationSettings(methods=[alone(model="vq")]), dataset, recognizer)
    assert (refused.rows[0].top1.value, refused.rows[0].refused) == (0, 2)
    assert Result.model_validate_json(refused.model_dump_json()) == refused
    assert "Confusion matrix" in html_report(refused)


@pytest.mark.parametrize("study", STUDIES)
def test_every_study_runs_on_a_new_install_and_beats_chance(study, examples, recognizer):
    settings = EvaluationSettings(study=study, max_probes=6, parameters=QUICK.get(study, {}))
    rows = evaluate(settings, examples, recognizer).rows
    assert [row.method for row in rows] == [method.name for method in STUDIES[study]]
    assert np.mean([row.top1.value for row in rows]) > 0.6


def test_a_method_does_not_depend_on_the_others_in_its_run(examples, recognizer):
    methods = [alone(model="gmm"), alone(model="lvq", size=8)]
    together, single = (
        evaluate(EvaluationSettings(methods=own, max_probes=6), examples, recognizer)
        for own in (methods, methods[1:])
    )
    assert figures(together.rows[1]) == figures(single.rows[0])


def test_features_are_computed_once_for_each_clip(examples, recognizer, monkeypatch):
    calls, compute = [], Cepstra._all_orders
    monkeypatch.setattr(Cepstra, "_all_orders", lambda *arguments: calls.append(1) or compute(*arguments))
    settings = EvaluationSettings(
        methods=[alone(feature="mfcc"), alone(feature="mfcc_d")],
        sweep={"size": [2, 4], "scoring": ["votes", "mean"]},
        enroll_seconds=[2, 3],
        probe_seconds=2,
        max_probes=6,
    )
    assert len(evaluate(settings, examples, recognizer).rows) == 16
    assert len(calls) == 2 * 3 + 6


def test_other_features_need_background_speech_of_other_speakers(examples, recognizer):
    settings = EvaluationSettings(
        methods=[alone(feature="lpcc", model="gmm_ubm", size=8)], speakers=2, max_probes=4
    )
    with pytest.raises(BrevoxError, match="background speech"):
        evaluate(settings, examples, recognizer)
    trained = evaluate(settings, examples, recognizer, background_speech=examples)
    assert trained.sources == {"background_speech": "examples, 1 speakers"}


def test_speakers_whom_the_background_knows_are_pointed_out(audio, recognizer):
    known = recognizer.background.speakers[0]
    dataset = protocol({known: audio["cori"][:2], "new": audio["john"][:2]})
    (warning,) = evaluate(EvaluationSettings(methods=[alone(model="vq")]), dataset, recognizer).warnings
    assert known in warning


def test_a_gallery_is_measured_on_each_of_its_samples(audio, recognizer):
    gallery = held_out(
        "default", {voice: {f"{voice}{n}": own[n] for n in range(2)} for voice, own in audio.items()}
    )
    (row,) = evaluate(EvaluationSettings(), gallery, recognizer).rows
    assert (row.enroll_seconds, row.probes, row.top1.value) == ("whole", 6, 1)


def test_progress_can_cancel(examples, recognizer):
    def cancel(stage, done, total):
        if stage == "Identifying":
            raise InterruptedError

    with pytest.raises(InterruptedError):
        evaluate(EvaluationSettings(methods=[alone(model="vq")]), examples, recognizer, cancel)


def test_a_run_that_would_not_fit_is_refused_before_it_starts(examples, recognizer, monkeypatch):
    monkeypatch.setattr("engine.evaluation.run.MAX_KEPT_TRIALS", 10)
    with pytest.raises(BrevoxError, match="limit is 10"):
        evaluate(EvaluationSettings(trials=True), examples, recognizer)


def test_a_refit_repairs_a_bad_calibration_for_speakers_that_it_never_saw(audio, recognizer):
    speakers = {
        f"{voice}{rate}": [soxr.resample(clip, RATE, rate) for clip in own[:3]]
        for voice, own in audio.items()
        for rate in (16_000, 20_000)
    }
    names_nobody = Calibration(tail=(-9.0, -8.0), offset=-100)
    found = refit(Selection(max_probes=12), protocol(speakers), recognizer, calibration=names_nobody)
    assert found.before.cllr > 10 > 1 > found.after.cllr
    assert found.before.decisions.named_correctly == 0
    assert found.after.decisions.named_correctly > 0.8
    assert found.after.decisions.strangers_named < 0.2
    assert Refit.model_validate_json(found.model_dump_json()) == found


def test_a_refit_needs_enough_speakers(examples, recognizer):
    with pytest.raises(BrevoxError, match="at least 6 speakers"):
        refit(Selection(max_probes=3), examples, recognizer)
