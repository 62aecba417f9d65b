"""The console in Chromium, against a real service, found as a person finds things: by role and label."""

import re

import numpy as np
from playwright.sync_api import expect

from engine.audio.decoding import decode, to_wav
from tests.support import example

MARKUP = '<img src=x onerror="alert(1)">'


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def wait_for_tab(page, name):
    """The page changes on `hashchange`, which can fire after the click has returned."""
    expect(page).to_have_title(f"{name} · brevox")


def open_tab(page, name):
    click(page, name, "link")
    wait_for_tab(page, name)


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def choose_file(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator("section:visible input[type=file]").set_input_files(file)


def test_first_five_minutes_with_the_examples(page):
    assert "sign-in" not in page.url
    click(page, "Enrol two examples")
    expect(heading(page, "Ready")).to_be_visible()

    click(page, "Example john 2")
    expect(heading(page, "john")).to_be_visible()
    expect(page.locator(".candidates tbody th")).to_have_text(["john", "cori"])
    expect(page.locator(".bar.passes")).to_have_count(1)
    assert 60 < page.locator(".wave .speech").count() <= 120
    page.get_by_text("How each system voted").click()
    expect(page.get_by_role("row", name="s1 john cori")).to_be_visible()
    click(page, "Play john/2.opus")
    click(page, "Stop playing")

    click(page, "Example linda 2")
    expect(heading(page, "Unknown speaker")).to_be_visible()
    page.get_by_text("Options", exact=True).click()
    page.get_by_label("Always name the closest speaker").check()
    expect(page.get_by_text("a stranger gets a name too")).to_be_visible()


def test_the_microphone(page, enrol):
    enrol("John", "john/1")
    enrol("Cori", "cori/1")
    page.context.grant_permissions(["microphone"])
    click(page, "Record")
    expect(page.get_by_role("timer")).to_have_text(re.compile(r"\d s left"))
    expect(page.get_by_role("meter", name="Microphone level")).to_have_attribute(
        "value", re.compile(r"0\.[4-9]")
    )
    expect(heading(page, "John")).to_be_visible()
    expect(page.get_by_text("of speech in 4.0 s")).to_be_visible()


def test_a_blocked_microphone_is_explained(page):
    page.context.grant_permissions([])
    click(page, "Record")
    expect(page.get_by_role("alert")).to_contain_text("The microphone is blocked")


def test_plain_http_is_explained(visitor, service):
    visitor.goto(service.url.replace("127.0.0.1", "brevox.test"))
    sign_in(visitor, service.key)
    expect(visitor.get_by_text("only on HTTPS or on localhost")).to_be_visible()
    expect(visitor.get_by_role("button", name="Record")).to_be_disabled()


def test_enrolment_reports_quality_and_keeps_names_as_text(page, service, gallery):
    open_tab(page, "Enrol")
    choose_file(page, "notes.wav", b"not audio at all")
    page.get_by_role("textbox", name="Name").fill(MARKUP)
    click(page, "Enrol")
    expect(page.get_by_role("alert")).to_contain_text("notes.wav")

    click(page, "Remove notes.wav")
    overdriven = np.clip(decode(example("cori", 1)).samples * 30.0, -32767, 32767)
    choose_file(page, "loud.wav", to_wav(overdriven))
    click(page, "Enrol")
    expect(heading(page, f"Enrolled {MARKUP}")).to_be_visible()
    expect(page.locator(".notice.warning", has_text="loud.wav").first).to_be_visible()
    expect(page.get_by_text("That is enough to start")).to_be_visible()

    click(page, "Add another sample")
    choose_file(page, "long.wav", to_wav(np.tile(decode(example("cori", 2)).samples, 4)))
    expect(page.get_by_text("Only its first 15 s are used")).to_be_visible()
    click(page, "Add to this speaker")
    expect(page.get_by_text("That is plenty")).to_be_visible()
    [speaker] = service.client.speakers(gallery=gallery)
    assert (speaker.name, speaker.samples[1].seconds) == (MARKUP, 15)


def test_another_persons_sample_is_flagged_and_can_be_undone(page, enrol, service, gallery):
    enrol("Cori", "cori/1")
    open_tab(page, "Enrol")
    page.get_by_role("textbox", name="Name").fill("Cori")
    click(page, "Example john 1")
    click(page, "Add to this speaker")
    expect(page.get_by_text("doesn't sound like")).to_be_visible()
    click(page, "Undo")
    expect(page.get_by_role("button", name="Remove john/1.opus")).to_be_visible()
    assert [len(speaker.samples) for speaker in service.client.speakers(gallery=gallery)] == [1]


def test_a_dropped_file(page, enrol):
    enrol("Cori", "cori/1")
    transfer = page.evaluate_handle(
        """bytes => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "call.opus"));
            return transfer;
        }""",
        list(example("cori", 3)),
    )
    page.dispatch_event("#identify", "drop", {"dataTransfer": transfer})
    expect(heading(page, "Cori")).to_be_visible()


def test_search_rename_and_delete(page, enrol, service, gallery):
    enrol("John", "john/1", "john/2")
    enrol("Cori", "cori/1")
    open_tab(page, "Speakers")
    people = page.get_by_role("list", name="Speakers").get_by_role("button")
    expect(people).to_have_count(2)
    page.get_by_role("searchbox").fill("oh")
    expect(people).to_have_count(1)
    people.click()

    click(page, "Rename")
    page.keyboard.type("Cori\n")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_be_visible()
    page.get_by_label("New name").fill("Johan")
    page.keyboard.press("Enter")
    expect(heading(page, "Johan")).to_be_visible()

    page.get_by_role("button", name="Delete sample").first.click()
    click(page, "Delete")
    expect(people).to_contain_text("1 sample ")
    click(page, "Delete speaker")
    click(page, "Delete")
    expect(people).to_have_count(0)
    assert [speaker.name for speaker in service.client.speakers(gallery=gallery)] == ["Cori"]


def test_the_keyboard_alone_on_a_phones_screen(page):
    def press_on(name):
        target = page.get_by_role("link" if name == "Enrol" else "button", name=name, exact=True)
        for _ in range(60):
            if target.evaluate("node => node === document.activeElement"):
                return page.keyboard.press("Enter")
            page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {name}.")

    page.set_viewport_size({"width": 360, "height": 740})
    press_on("Enrol")
    wait_for_tab(page, "Enrol")
    press_on("Example john 1")
    expect(page.locator("#enrol button.primary")).to_be_focused()
    page.keyboard.press("Enter")
    expect(heading(page, "Enrolled john")).to_be_focused()
    for tab in ("Identify", "Speakers", "Evaluate", "Enrol"):
        open_tab(page, tab)
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_signing_in_with_a_key(visitor, service, enrol, gallery):
    enrol("John", "john/1")
    visitor.goto(f"{service.url}/#sign-in=stale")
    expect(visitor.get_by_role("alert")).to_contain_text("only until it restarts")
    sign_in(visitor, "wrong")
    expect(visitor.get_by_role("alert")).to_contain_text("key")

    key = service.client.create_key("door", ["identify"], gallery=gallery)
    sign_in(visitor, key.key)
    click(visitor, "Example john 2")
    expect(heading(visitor, "John")).to_be_visible()

    service.client.revoke_key(key.id)
    click(visitor, "Example john 3")
    expect(heading(visitor, "Sign in")).to_be_visible()


def test_the_api_reference_works_offline_with_the_consoles_key(page):
    click(page, "API reference", "link")
    page.get_by_text("/v1/galleries", exact=True).first.click()
    click(page, "Try it out")
    click(page, "Execute")
    expect(page.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")


def test_an_evaluation_from_start_to_report(page):
    open_tab(page, "Evaluate")
    jobs = page.get_by_role("list", name="Evaluations")
    page.get_by_label("Study").select_option("analysis")
    click(page, "Start evaluation")
    expect(jobs.get_by_role("progressbar")).to_be_visible()
    click(page, "Cancel")
    expect(jobs).to_contain_text("cancelled")

    page.get_by_label("Study").select_option("service")
    click(page, "Start evaluation")
    click(page, "Open report", "link")
    report = page.frame_locator("iframe")
    expect(report.get_by_role("heading", level=1)).to_contain_text("examples")
    with page.expect_download() as download:
        click(page, "Save CSV")
    assert "top1" in download.value.path().read_text()
    click(page, "← Back", "link")
    expect(jobs).to_contain_text("100.0 %")
