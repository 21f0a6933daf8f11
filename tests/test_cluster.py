"""Detection on a real Dask cluster of two worker processes."""

import os
import signal
import socket

import pytest
from PIL import Image

import fiddlehead as fh
from fiddlehead.batch import workers
from fiddlehead.cli import main
from fiddlehead.rasters import find, header, windows
from fiddlehead.scenes import scene

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **loopback) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def outcomes(results):
    return [(result.name, result.frame, str(result.error) if result.error else result.found) for result in results]


def test_both_workers_share_the_images_and_the_model_is_sent_once(parts_model, client):
    inputs = [scene(seed, size=(320, 240)).image for seed in range(30)]
    with distributed.get_task_stream(client) as stream:
        spread = outcomes(fh.detect_all(parts_model, inputs, client=client))
    assert spread == outcomes(fh.detect_all(parts_model, inputs))
    assert len({task["worker"] for task in stream.data}) == 2
    assert sum(task["key"].startswith("from_bytes") for task in stream.data) == 1


def test_files_videos_and_failures_equal_a_local_run(parts_model, photos, clip, client, tmp_path, monkeypatch):
    (tmp_path / "cut.png").write_bytes((photos / "0.png").read_bytes()[:5000])
    # The workers started in another folder, so they cannot open this relative path themselves.
    monkeypatch.chdir(photos)
    inputs = ["0.png", tmp_path / "cut.png", clip, "1.png"]
    spread = outcomes(fh.detect_all(parts_model, inputs, client=client))
    assert spread == outcomes(fh.detect_all(parts_model, inputs)) and "cut.png" in spread[1][2]


def test_one_large_image_is_spread_as_windows(parts_model, client, tmp_path, monkeypatch):
    pytest.importorskip("rasterio")

    monkeypatch.setattr(windows, "CORE", 400)
    for module in (header, find):
        monkeypatch.setattr(module, "WHOLE_PIXELS", 100_000)
    image = scene(3, size=(1200, 1000), count=40).image
    Image.fromarray(image).save(tmp_path / "survey.tif")
    with distributed.get_task_stream(client) as stream:
        from_file, from_array = fh.detect_all(parts_model, [tmp_path / "survey.tif", image], client=client, max_size=80)
    assert from_file.found == from_array.found == parts_model.detect(tmp_path / "survey.tif", max_size=80)
    assert len(from_file.found) > 30 and len(stream.data) > 8


def test_the_command_takes_a_scheduler(parts_model, photos, client, tmp_path, capsys):
    parts_model.save(tmp_path / "parts.model")
    command = ["detect", str(tmp_path / "parts.model"), str(photos), "--format", "jsonl"]
    assert main(command) == 0
    local = capsys.readouterr().out
    with distributed.get_task_stream(client) as stream:
        assert main([*command, "--scheduler", client.scheduler.address]) == 0
    assert capsys.readouterr().out == local and len(stream.data) == 4


def test_a_worker_killed_part_way_changes_nothing(parts_model, client):
    inputs = [scene(seed, size=(320, 240)).image for seed in range(40)]
    victim = next(iter(client.run(os.getpid).values()))
    spread = []
    for result in fh.detect_all(parts_model, inputs, client=client):
        spread.append(result)
        if len(spread) == 5:
            os.kill(victim, signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
    assert outcomes(spread) == outcomes(fh.detect_all(parts_model, inputs))
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(fh.FiddleheadError, match=address):
            workers.connect(address)
