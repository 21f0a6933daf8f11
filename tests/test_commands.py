import json
import os
import re
import signal
import subprocess
import sys

import pytest
from PIL import Image

import fiddlehead as fh
from fiddlehead.cli import COMMANDS, main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main([str(one) for one in arguments]), *capsys.readouterr())


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(run, command):
    status, out, _ = run(command, "--help")
    assert status == 0
    assert re.search(rf"(?s)Example.*fiddlehead {command}", out)


def test_the_demo_finds_its_parts_and_saves_a_picture(run):
    status, out, err = run("demo")
    assert (status, err) == (0, "")
    precision, recall = map(float, re.search(r"^all.*", out, re.MULTILINE)[0].split()[4:6])
    assert min(precision, recall) >= 0.95
    with Image.open("fiddlehead-demo.png") as picture:
        assert picture.mode == "RGB"


def test_train_takes_flags_over_the_config_and_says_what_it_read(run, parts_folder, tmp_path):
    (tmp_path / "settings.toml").write_text("seed = 1\nmirror = { key = false }")
    status, out, err = run("train", parts_folder, "-o", "m", "--config", "settings.toml", "--seed", 2, "--upright")
    assert status == 0
    assert "(format dota, split train): 8 images" in err
    assert "\x1b" not in err
    assert fh.load("m").settings.changes() == {"rotations": False, "seed": 2, "mirror": {"key": False}}
    assert out == f"{fh.load('m')}\n"


def test_train_lists_every_problem_before_it_starts(run):
    status, out, err = run("train", "nowhere", "-o", "absent/m", "--seed", "-1", "--preset", "best")
    assert (status, out) == (1, "")
    for part in ("seed must be", "preset must be", "absent/m: cannot be written", "nowhere: no such"):
        assert part in err


def test_an_output_never_replaces_an_input(run, parts_folder, parts_model_file):
    image, labels = (next((parts_folder / "train" / kind).iterdir()) for kind in ("images", "labels"))
    before = [path.read_bytes() for path in (image, labels, parts_model_file)]
    for arguments in (
        ("train", parts_folder, "-o", image),
        ("train", parts_folder, "-o", labels),
        ("inspect", parts_folder, "--draw", image),
        ("evaluate", parts_model_file, parts_folder, "--report", parts_model_file),
    ):
        status, _, err = run(*arguments)
        assert status == 1
        assert "would be overwritten" in err
    assert [path.read_bytes() for path in (image, labels, parts_model_file)] == before


@pytest.mark.skipif(os.name != "posix", reason="needs signals and a pseudo-terminal")
@pytest.mark.parametrize(("name", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_a_stopped_training_leaves_the_earlier_model_whole(parts_folder, parts_model, tmp_path, name, status):
    parts_model.save(tmp_path / "m")
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "fiddlehead", "train", parts_folder, "-o", tmp_path / "m", "--seed", "5"]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        while b"%" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(getattr(signal, name))
        assert process.wait(timeout=120) == status
    os.close(screen)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [parts_model.to_bytes()]


def test_evaluate_prints_a_table_or_the_same_figures_as_python(run, parts_folder, parts_model, parts_model_file):
    _, out, err = run("evaluate", parts_model_file, parts_folder)
    assert "split test" in err
    assert re.search(r"^bracket +\d", out, re.MULTILINE)
    _, out, _ = run("evaluate", parts_model_file, parts_folder, "--json", "--split", "train", "--min-score", "key=0.2")
    assert json.loads(out) == fh.evaluate(parts_model, fh.load_dataset(parts_folder), min_score={"key": 0.2}).to_dict()


def test_inspect_tells_a_model_from_a_dataset_and_draws_each(run, parts_folder, parts_model_file):
    for path, words in ((parts_model_file, "symmetry"), (parts_folder, "format dota")):
        status, out, _ = run("inspect", path, "--draw", "sheet.png")
        assert status == 0
        assert words in out
        with Image.open("sheet.png") as sheet:
            assert len(sheet.getcolors(1 << 24)) > 100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["inspect", "absent.model"], "absent.model: cannot be read"),
        (["inspect", "."], "no label"),
        (["demo", "-o", "picture.txt"], "must end in .png"),
    ],
)
def test_bad_input_gets_one_message(run, arguments, message):
    status, out, err = run(*arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_files_are_written_though_nobody_reads_the_results(parts_folder, parts_model_file, tmp_path):
    for arguments in (
        ["inspect", parts_model_file, "--draw", "a.png"],
        ["evaluate", parts_model_file, parts_folder, "--report", "a.html"],
    ):
        reader, writer = os.pipe()
        os.close(reader)
        command = [sys.executable, "-u", "-m", "fiddlehead", *arguments]
        done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, cwd=tmp_path, check=False)
        os.close(writer)
        assert (tmp_path / arguments[-1]).exists()
        assert b"Traceback" not in done.stderr


def test_importing_loads_no_optional_library():
    code = "import sys, fiddlehead.cli; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"rich", "yaml", "sklearn", "cv2", "av", "dask", "pandas", "matplotlib"} & set(modules)
