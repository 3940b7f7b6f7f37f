"""Reports as a browser shows them. The screenshots are left in target/screenshots, to be looked at."""

import csv

import pytest
from conftest import ROOT

MARKUP = "<img src=x onerror=alert(1)> I hate this </blockquote><script>alert(1)</script>"
SCREENS = {"desk": (1100, "screen", "light"), "phone": (360, "screen", "dark"), "print": (720, "print", "dark")}


@pytest.fixture(scope="module")
def pages(connote, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    cases = ROOT / "fixtures/behaviour.csv"
    with cases.open(encoding="utf-8") as source, (folder / "a.csv").open("w", encoding="utf-8", newline="") as out:
        rows = [[case["kind"], case["text"]] for case in csv.DictReader(source)] + [[MARKUP, MARKUP]] * 10
        dated = [[f"2024-{number * 7 % 12 + 1:02}-15", *row] for number, row in enumerate(rows)]
        csv.writer(out).writerows([["sent", "kind", "text"], *dated])
    connote("predict", "-i", folder / "a.csv", "-o", folder / "a.xlsx")
    splits = ["--by=kind", "--time=sent", f"--title={MARKUP[:30]}"]
    connote(
        "report", "-i", folder / "a.xlsx", *splits, "--sample", cases, "--label=polarity", "-o", folder / "shares.html"
    )
    connote("eval", "-i", cases, "--label=emotion", "--label=event", "--report", folder / "scores.html")
    return folder


@pytest.mark.parametrize("screen", SCREENS)
@pytest.mark.parametrize("name", ["shares", "scores"])
def test_a_report_fits_its_screen_and_runs_and_fetches_nothing(browser, pages, name, screen):
    width, media, scheme = SCREENS[screen]
    page, happenings = browser.new_page(viewport={"width": width, "height": 800}), []
    for event in ["request", "dialog", "console"]:
        page.on(event, lambda _, event=event: happenings.append(event))
    page.emulate_media(media=media, color_scheme=scheme)
    page.goto((pages / f"{name}.html").as_uri())
    page.screenshot(path=ROOT / f"target/screenshots/{name}-{screen}.png", full_page=True)

    assert happenings == ["request"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("img, script").count() == 0
    assert (MARKUP in page.inner_text("main")) == (name == "shares")
    assert page.locator("mark").first.evaluate("mark => getComputedStyle(mark).textDecorationLine") == "underline"
    is_white = page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    assert is_white == (screen != "phone")
