"""The server's page in Chromium. The screenshots are left in target/screenshots, to be looked at."""

import csv

import pytest
from conftest import ROOT
from playwright.sync_api import expect

INPUTS = ROOT / "fixtures/inputs"
MARKUP = "<img src=x onerror=alert(1)>"
AS_DROPPED = """bytes => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([new Uint8Array(bytes)], "a.xlsx"));
    return transfer;
}"""
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def url(serve):
    return serve()


@pytest.fixture
def visit(browser):
    """Opens a page, and later checks that it ran nothing of the user's, fetched nothing else and fits its screen."""
    pages, faults = [], []

    def open_page(url, **options):
        page = browser.new_page(**options)
        page.on("dialog", faults.append)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda it: it.url.startswith((url, "blob:", "data:")) or faults.append(it.url))
        page.goto(url)
        pages.append(page)
        return page

    yield open_page
    assert faults == []
    for page in pages:
        assert all(frame.locator("img").count() == 0 for frame in page.frames)
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        page.close()


def downloaded(page, press):
    with page.expect_download() as download:
        press()
    return download.value


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_scores_and_evidence_follow_the_typing(visit, url):
    page = visit(url, viewport={"width": 1000, "height": 770})
    expect(page.get_by_role("textbox", name="Try a text")).to_be_focused()
    page.keyboard.type(f"😀😀 {MARKUP} was awful")
    card = page.locator("article", has_text="polarity:")
    expect(card.locator("p")).to_have_text(f"😀😀 {MARKUP} was awful")
    expect(card.locator("mark").last).to_have_text("awful")
    page.get_by_role("textbox", name="Try a text").fill("मेरा फ़ोन खो गया")
    expect(page.get_by_text("knows only English")).to_be_visible()
    expect(page.locator("article")).to_have_count(0)
    page.get_by_role("textbox", name="Try a text").fill("The bank took the fee twice and then blamed me.")
    expect(card.locator("h3")).to_have_text("polarity: negative")
    expect(card.locator("tr")).to_have_count(3)
    page.screenshot(path=ROOT / "target/screenshots/page-desk.png")


def test_a_file_is_labelled_by_keyboard_as_the_command_line_labels_it(visit, url, connote, tmp_path):
    page = visit(url)
    expect(page.get_by_role("textbox", name="Try a text")).to_be_focused()
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Tab")
        expect(page.locator("#file")).to_be_focused()
        page.keyboard.press("Enter")
    content = (INPUTS / "awkward-cells.csv").read_bytes()
    chooser.value.set_files({"name": f"{MARKUP}.csv", "mimeType": "text/csv", "buffer": content})
    expect(page.get_by_label("Column with the texts")).to_be_focused()
    for key in ["Tab", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_text(f"Done: 10 rows of {MARKUP}.csv")).to_be_visible()
    expect(page.frame_locator("iframe").locator("h1")).to_have_text(f"{MARKUP}.csv")

    labelled = downloaded(page, lambda: page.keyboard.press("Enter"))
    connote("predict", "-i", INPUTS / "awkward-cells.csv", "-o", tmp_path / "a.csv")
    assert read_rows(labelled.path()) == read_rows(tmp_path / "a.csv")


def test_a_workbook_is_dropped_on_a_phone_in_the_dark(visit, serve, connote, tmp_path):
    page = visit(serve("--api-key=sesame"), viewport={"width": 360, "height": 740}, color_scheme="dark")
    page.get_by_label("API key").fill("sesame")
    page.keyboard.press("Enter")
    page.get_by_role("textbox", name="Try a text").fill("There was a hair in the salad.")
    connote("predict", "-i", ROOT / "fixtures/behaviour.csv", "-o", tmp_path / "a.xlsx")
    transfer = page.evaluate_handle(AS_DROPPED, list((tmp_path / "a.xlsx").read_bytes()))
    page.dispatch_event("#drop", "drop", {"dataTransfer": transfer})
    page.get_by_label("Split the report by").select_option(label="kind")
    page.get_by_role("button", name="Label the file").click()
    report = page.frame_locator("iframe")
    expect(report.get_by_role("heading", name="By kind")).to_be_visible()
    expect(report.locator("mark").first).to_be_visible()
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(21, 24, 28)"
    page.screenshot(path=ROOT / "target/screenshots/page-phone.png", full_page=True)

    labelled = downloaded(page, page.get_by_role("button", name="labelled file").click)
    assert labelled.suggested_filename == "a-labelled.xlsx"
    connote("predict", "-i", labelled.path(), "--prefix=x_", "-o", tmp_path / "b.csv")
    rows = read_rows(tmp_path / "b.csv")
    assert len(rows) == 336 and all(row["pred_event_confidence"] == row["pred2_event_confidence"] for row in rows)


def test_a_sheet_can_be_chosen_and_a_bad_file_is_named(visit, url):
    page = visit(url)
    page.locator("#file").set_input_files({"name": "cut.xlsx", "mimeType": "text/plain", "buffer": b"PK\x03\x04"})
    expect(page.get_by_text("cannot read cut.xlsx: it is cut short")).to_be_visible()
    page.locator("#file").set_input_files(INPUTS / "two-sheets.xlsx")
    page.get_by_label("Sheet").select_option("June")
    expect(page.get_by_label("Column with the texts").locator("option:checked")).to_have_text("why")
    page.get_by_role("button", name="Label the file").click()
    expect(page.get_by_text("Done: 3 rows")).to_be_visible()


def test_no_row_is_lost_to_a_header_and_no_column_is_taken_for_another(visit, url):
    page = visit(url)

    def label(content, choose):
        page.locator("#file").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": content})
        expect(page.get_by_text("a.csv is ready")).to_be_visible()
        choose()
        page.get_by_role("button", name="Label the file").click()
        return read_rows(downloaded(page, page.get_by_role("button", name="labelled file").click).path())

    def tick():
        page.get_by_label("The first row is data").check()
        expect(page.locator("#column option:checked")).to_have_text("column 1")

    assert len(label(b"I lost my keys today.\nThe bus was late again.\n", tick)) == 2
    rows = label(
        b"id,#1,#2\n1,I love it so much,I hate it so much\n", lambda: page.select_option("#column", label="#1")
    )
    assert rows[0]["pred_polarity"] == "positive"
