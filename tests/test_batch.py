"""`detect_all` over files, folders, globs, arrays and videos."""

import shutil
from fractions import Fraction
from itertools import count, islice

import numpy as np
import pytest
from PIL import Image

import fiddlehead as fh
from fiddlehead.batch.inputs import expand_all
from fiddlehead.batch.video import VideoWriter, read_frames
from fiddlehead.errors import ImageError, SettingError


@pytest.fixture
def tree(tmp_path, monkeypatch):
    for name in ("a/1.png", "a/2.JPG", "a/deep/3.png", "a/notes.txt", "a/.hidden.png", "b/1.png", "b/x [1].png", "c/"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).mkdir() if name.endswith("/") else (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (["a"], ["1.png", "2.JPG", "deep/3.png"]),
        (["a/*.png"], ["1.png"]),
        (["a/**"], ["1.png", "2.JPG", "3.png"]),
        (["b/x [1].png"], ["x [1].png"]),
        (["a/2.JPG", "a", "./a/1.png"], ["2.JPG", "1.png", "deep/3.png"]),
        (["a/1.png", "b/1.png"], ["a/1.png", "b/1.png"]),
        (["*/1.png"], ["a/1.png", "b/1.png"]),
    ],
)
def test_inputs_expand_to_files_with_distinct_names(tree, given, names):
    assert [(one.name, one.error) for one in expand_all(given)] == [(name, None) for name in names]


@pytest.mark.parametrize(("given", "cause"), [("c", "no images"), ("a/*.gif", "no images"), ("z.png", "no such file")])
def test_an_input_with_nothing_in_it_is_named(tree, given, cause):
    [one] = expand_all([given])
    assert given in str(one.error) and cause in str(one.error)


def test_results_are_those_of_detect_in_order(parts_model, photos):
    paths = sorted(photos.iterdir())
    array = np.asarray(Image.open(paths[0]))
    results = list(fh.detect_all(parts_model, [photos, array, Image.open(paths[1])], max_count=3))
    assert [result.path for result in results] == [*paths, None, None]
    assert [result.found for result in results] == [parts_model.detect(p, max_count=3) for p in paths + paths[:2]]
    assert results[0].size == array.shape[1::-1] and len(results[0].found) == 3


def test_an_unreadable_image_does_not_stop_the_rest(parts_model, photos, tmp_path):
    good = next(photos.iterdir())
    shutil.copy(good, tmp_path / "b.png")
    (tmp_path / "a.png").write_text("not an image")
    (tmp_path / "c.png").write_bytes(good.read_bytes()[:5000])
    first, second, third = fh.detect_all(parts_model, tmp_path)
    assert second.found == parts_model.detect(good)
    for result in (first, third):
        with pytest.raises(ImageError, match=result.name):
            _ = result.found


def test_a_bad_option_is_refused_before_any_image(parts_model):
    with pytest.raises(SettingError, match="bolt"):
        fh.detect_all(parts_model, [], classes=["bolt"])


def test_an_endless_camera_that_reuses_its_buffer_is_streamed(parts_model, photos):
    images = [np.asarray(Image.open(path)) for path in sorted(photos.iterdir())]
    buffer = np.empty_like(images[0])

    def camera():
        for number in count():
            buffer[:] = images[number % len(images)]
            yield buffer

    results = islice(fh.detect_all(parts_model, camera()), len(images))
    assert [result.found for result in results] == [parts_model.detect(image) for image in images]


def test_progress_rises_to_one(parts_model, photos, clip):
    reports = []
    list(fh.detect_all(parts_model, [clip, photos], on_progress=lambda _, done: reports.append(done)))
    assert reports == sorted(set(reports)) and reports[-1] == 1


def test_each_frame_of_a_video_is_searched(parts_model, photos, clip):
    results = list(fh.detect_all(parts_model, clip))
    assert [(result.frame, result.seconds) for result in results] == [(0, 0), (1, 2), (2, 4)]
    assert [result.found for result in results] == [parts_model.detect(path) for path in sorted(photos.iterdir())]


def test_a_phone_video_is_turned_upright(tmp_path):
    av = pytest.importorskip("av")
    stored = np.zeros((32, 64, 3), np.uint8)
    stored[:8, :8] = 255
    with av.open(tmp_path / "phone.mp4", "w") as container:
        stream = container.add_stream("libx264", width=64, height=32)
        # Anticlockwise, so this is the quarter turn clockwise of a phone held upright.
        stream.set_display_rotation(-90)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(stored)) + stream.encode())
    [frame] = read_frames(tmp_path / "phone.mp4")
    assert frame.pixels.shape == (64, 32, 3) and frame.pixels[3, -3].min() > 200


def test_a_written_video_keeps_uneven_times_and_takes_odd_sizes(tmp_path):
    pytest.importorskip("av")
    times = [0, Fraction(1, 30), Fraction(1, 2), Fraction(3, 5)]
    with (tmp_path / "out.mp4").open("wb") as file:
        writer = VideoWriter(file, (63, 31))
        for time in times:
            writer.write(Image.new("RGB", (63, 31), "red"), float(time))
        writer.close()
    frames = list(read_frames(tmp_path / "out.mp4"))
    assert [frame.seconds for frame in frames] == pytest.approx(times)
    assert np.abs(frames[-1].pixels[10, 10].astype(int) - (255, 0, 0)).max() < 8


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.9])
def test_a_cut_video_is_reported_after_its_good_frames(parts_model, clip, tmp_path, share):
    content = clip.read_bytes()
    (tmp_path / "cut.mkv").write_bytes(content[: int(share * len(content))])
    *good, last = fh.detect_all(parts_model, tmp_path / "cut.mkv")
    assert "cut.mkv" in str(last.error)
    assert [result.frame for result in good] == list(range(int(share * 3)))


def test_frames_after_a_damaged_one_are_still_searched(parts_model, tmp_path):
    av = pytest.importorskip("av")
    with av.open(tmp_path / "scratched.avi", "w") as container:
        stream = container.add_stream("mjpeg", rate=10, width=64, height=48, pix_fmt="yuvj420p")
        for number in range(5):
            [packet] = stream.encode(av.VideoFrame.from_image(Image.new("RGB", (64, 48))))
            if number == 2:
                packet.update(bytes(packet.size))
            container.mux(packet)
    *good, last = fh.detect_all(parts_model, tmp_path / "scratched.avi")
    assert [result.seconds for result in good] == pytest.approx([0, 0.1, 0.3, 0.4])
    assert "1 frame could not be decoded" in str(last.error)
