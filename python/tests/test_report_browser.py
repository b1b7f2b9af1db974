"""The report in a real browser. It needs `chromium` on PATH and the built binary, which UNBEND may name."""

import csv
import math
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

UNBEND = os.environ.get("UNBEND", str(Path(__file__).parents[2] / "target" / "debug" / "unbend"))
MARKUP = "</svg></script><img src=x onerror=console.error(1)>"

# The letters of every plot that leave it or run into one another.
CROWDED_TEXT = """() => [...document.querySelectorAll("svg.plot")].flatMap((svg) => {
    const frame = svg.getBoundingClientRect();
    const boxes = [...svg.querySelectorAll("text")].map((text) => [text.textContent, text.getBoundingClientRect()]);
    const seen = boxes.filter(([, box]) => box.width > 0);
    const leaves = (a) => a.left < frame.left - 1 || a.right > frame.right + 1 || a.top < frame.top - 1
        || a.bottom > frame.bottom + 1;
    const meets = (a, b) => a.left < b.right - 1 && b.left < a.right - 1
        && a.top < b.bottom - 4 && b.top < a.bottom - 4;
    return seen.filter(([, a], index) => leaves(a) || seen.slice(index + 1).some(([, b]) => meets(a, b)))
        .map(([text]) => `${svg.ariaLabel}: ${text}`);
})"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder, noise = tmp_path_factory.mktemp("report"), random.Random(1)
    with open(folder / "growth.csv", "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["mass", "light", "water_given_to_the_plant_in_its_first_week_in_millilitres", "soil"])
        for row in range(80):
            light, water = noise.uniform(1, 5), noise.uniform(10, 40)
            mass = math.exp(0.4 * light + 0.01 * light * water + 0.3 * (row % 2) + noise.gauss(0, 0.2))
            writer.writerow([mass, light, water, [MARKUP, "clay"][row % 2]])
    formula = "boxcox(mass) ~ light * water_given_to_the_plant_in_its_first_week_in_millilitres + soil"
    subprocess.run([UNBEND, "report", formula, "growth.csv", "-o", "growth.html"], cwd=folder, check=True)
    return (folder / "growth.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "install Debian's chromium package"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, report):
    """Opens the report, and fails the test if the page logs an error or asks for anything."""
    faults, pages = [], []

    def open_page(**options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: request.url != report and faults.append(request.url))
        page.goto(report)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


def places(page, selector):
    script = "marks => marks.map(mark => [mark.cx.baseVal.value, mark.cy.baseVal.value])"
    return page.eval_on_selector_all(selector, script)


def test_the_slider_redraws_both_plots_and_comes_back(visit):
    page = visit()
    slider, reading = page.locator(".slider input"), page.locator(".slider output")
    best, before = slider.input_value(), places(page, ".slider .dots circle")
    assert "the best power" in reading.inner_text()

    slider.press("End")
    after = places(page, ".slider .dots circle")
    assert reading.inner_text() == "λ = 2: outside the interval"
    assert len(after) == 160
    assert after[:80] != before[:80]
    assert after[80:] != before[80:]

    page.locator(".slider button").click()
    assert slider.input_value() == best
    assert places(page, ".slider .dots circle") == before


def test_the_surface_turns_by_pointer(visit):
    page = visit()
    surface, before = page.locator("svg.surface"), places(page, ".bead")
    surface.hover()
    box = surface.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + box["height"] / 2, steps=5)
    page.mouse.up()
    assert sorted(places(page, ".bead")) != sorted(before)
    assert page.locator("[data-signs][display=inline]").count() == 1


def test_the_script_projects_the_surface_as_the_library_does(visit):
    page = visit()
    before = places(page, ".bead")
    for key in ["ArrowRight", "ArrowLeft"]:
        page.locator("svg.surface").press(key)
    for axis in range(2):
        after = sorted(place[axis] for place in places(page, ".bead"))
        assert after == pytest.approx(sorted(place[axis] for place in before), abs=0.3)


def test_pointing_at_a_point_names_its_row(visit):
    page = visit()
    page.locator("svg[aria-label='Residuals in row order'] .dots circle").last.hover(force=True)
    assert page.locator("#tip").inner_text() == "Row 80"


@pytest.mark.parametrize("marks", ["svg[aria-label='Residuals in row order'] .dots circle", ".bead"])
def test_a_tap_beside_a_point_names_its_row(visit, marks):
    page = visit(has_touch=True, viewport={"width": 375, "height": 740})
    page.locator(marks).first.scroll_into_view_if_needed()
    leftmost = min(page.locator(marks).all(), key=lambda mark: mark.bounding_box()["x"])
    leftmost.evaluate("mark => mark.scrollIntoView({block: 'center'})")
    box = leftmost.bounding_box()
    page.touchscreen.tap(box["x"] - 12, box["y"] + box["height"] / 2)
    assert page.locator("#tip").inner_text().startswith("Row ")


def test_the_ticks_of_the_surface_never_collide(visit):
    page = visit()
    for _ in range(32):
        page.locator("svg.surface").press("ArrowRight")
        assert page.evaluate(CROWDED_TEXT) == []


def test_markup_in_the_data_stays_text(visit):
    page = visit()
    assert page.locator("img").count() == 0
    assert MARKUP in page.locator("body").inner_text()


def test_it_reads_without_scripts(visit):
    page = visit(java_script_enabled=False)
    assert page.locator("svg.surface .facet").first.is_visible()
    assert page.locator(".slider .dots circle").first.is_visible()
    assert not page.locator(".slider input").is_visible()


@pytest.mark.parametrize("width", [360, 1200])
def test_nothing_overlaps_or_overflows(visit, width):
    page = visit(viewport={"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(CROWDED_TEXT) == []


def test_dark_mode_is_dark_on_screen_but_not_on_paper(visit):
    page = visit(color_scheme="dark")
    inks = "[getComputedStyle(document.body).color, getComputedStyle(document.querySelector('.plot .title')).fill]"
    assert page.evaluate(inks) == ["rgb(228, 232, 237)"] * 2
    page.emulate_media(media="print")
    assert page.evaluate(inks) == ["rgb(29, 39, 51)"] * 2
