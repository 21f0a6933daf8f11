import html
import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

import fiddlehead as fh
from fiddlehead.report import contact_sheet, draw_detections, write_report

MARKUP = '</script><img src=x onerror="document.title=1"> $title'
# Plays the user: reads the counts, moves the slider, then picks a class.
USER = """<script>
const counts = () => ["found", "missed", "alarms"].map((id) => Number(document.getElementById(id).textContent));
const act = (id, property, value, event) => {
  document.getElementById(id)[property] = value;
  document.getElementById(id).dispatchEvent(new Event(event));
  return counts();
};
addEventListener("load", () => {
  const seen = {
    title: document.title,
    counts: [counts(), act("slider", "value", 0.1, "input"), act("slider", "value", 1, "input"),
             act("choice", "selectedIndex", 2, "change")],
    choices: [...document.querySelectorAll("option")].map((option) => option.text),
    pictures: ["doubtful", "misses", "false-alarms"].map((id) => document.querySelectorAll(`#${id} img`).length),
    broken: [...document.images].filter((image) => !image.naturalWidth).length,
    caption: document.querySelector("#doubtful figcaption").innerText,
  };
  document.body.textContent = JSON.stringify(seen);
});
</script>"""


def boxes(*xs, **columns):
    return fh.Detections(boxes=[[x, 50, 20, 30, 10] for x in xs], **columns)


@pytest.fixture
def page(tmp_path):
    image = tmp_path / "a&amp;b.png"
    Image.new("L", (400, 100), 90).save(image)
    labels = [MARKUP, "nut", "nut", MARKUP, "nut"]
    found = boxes(20, 60, 100, 300, 350, scores=[0.8, 0.9, 0.2, 0.95, 0.6], labels=labels)
    result = fh.evaluate([found], [fh.Sample(image, boxes(20, 60, 100, labels=labels[:3]))], min_score=0.5)
    write_report(result, tmp_path / "report.html", title=MARKUP)
    return tmp_path / "report.html"


def test_the_page_refers_to_nothing_outside_itself(page):
    text = page.read_text("utf-8")
    assert set(re.findall(r'(?:src|href)="(\w+)', text)) == {"data"}
    assert not re.search(r"https?:|url\(|@import", text)
    assert MARKUP not in text


def test_in_a_browser_the_slider_works_and_names_stay_text(page, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    page.write_text(page.read_text("utf-8").replace("</body>", USER + "</body>"), "utf-8")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags = ["--headless", "--no-sandbox", *offline, f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run([chromium, *flags, "--dump-dom", page.as_uri()], capture_output=True, check=True, timeout=180)
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom.stdout.decode())[1]))
    assert seen["counts"] == [[2, 1, 2], [3, 0, 2], [0, 3, 0], [1, 1, 1]]
    assert (seen["title"], seen["choices"]) == (MARKUP, ["all classes", MARKUP, "nut"])
    assert (seen["pictures"], seen["broken"]) == ([1, 1, 1], 0)
    assert MARKUP in seen["caption"]
    assert "a&amp;b.png" in seen["caption"]


@pytest.mark.parametrize(("found", "objects"), [(boxes(), boxes()), (boxes(20), boxes()), (boxes(), boxes(20))])
def test_a_report_needs_neither_objects_nor_detections(found, objects, tmp_path):
    write_report(fh.evaluate([found], [fh.Sample(np.zeros((9, 9), np.uint8), objects)]), tmp_path / "report.html")
    assert not re.search(r"\bnan\b|NaN", (tmp_path / "report.html").read_text("utf-8"))


@pytest.mark.parametrize(("angle", "beyond"), [(0, (100, 66)), (90, (133, 100)), (180, (100, 133)), (270, (66, 100))])
def test_the_arrow_leaves_through_the_objects_top_edge(angle, beyond):
    image, found = np.zeros((200, 200), np.uint8), fh.Detections(boxes=[100.5, 100.5, 40, 60, angle])
    x, y = beyond
    assert np.asarray(draw_detections(image, found, captions=False))[y, x].any()
    assert not np.asarray(draw_detections(image, found, captions=False, oriented=False))[y, x].any()
    assert not image.any()


def test_a_caption_is_left_out_where_a_better_one_stands():
    image, twins = np.zeros((99, 200), np.uint8), boxes(100, 100, scores=[0.9, 0.4], labels="nut")
    assert draw_detections(image, twins) == draw_detections(image, twins[0]) != draw_detections(image, twins[1])


def test_boxes_far_outside_the_image_draw_nothing():
    found = fh.Detections(boxes=[[1e12, -1e12, 5, 5, 0], [0, 0, 1e11, 1e11, 30]])
    assert not np.asarray(draw_detections(np.zeros((50, 50), np.uint8), found, oriented=False, captions=False)).any()


def test_the_contact_sheet_is_the_same_however_the_image_lies():
    image = np.random.default_rng(0).integers(256, size=(12, 12), dtype=np.uint8).repeat(10, 0).repeat(10, 1)
    upright, turned = (
        np.asarray(contact_sheet([fh.Sample(np.rot90(image, -turns), [60, 60, 30, 50, 90 * turns])]), int)
        for turns in (0, 1)
    )
    assert np.abs(upright - turned).max() <= 2
