"""A seed gives one model and one answer, wherever it runs; and training can be watched and stopped."""

import os
import pickle
import signal
import subprocess
import sys

import pytest

import fiddlehead as fh
from fiddlehead import _core


def in_another_process(expression, given, **environment):
    script = f"""
import pickle, sys, fiddlehead as fh
given = pickle.load(sys.stdin.buffer)
pickle.dump({expression}, sys.stdout.buffer)
"""
    command, content = [sys.executable, "-c", script], pickle.dumps(given)
    child = subprocess.run(command, input=content, env=os.environ | environment, stdout=subprocess.PIPE, check=True)
    return pickle.loads(child.stdout)


def test_a_saved_model_detects_the_same_on_any_number_of_threads(key_model, unseen_keys, tmp_path):
    key_model.save(tmp_path / "keys.model")
    for threads in (1, 2, 5):
        loaded = fh.load(tmp_path / "keys.model", threads=threads)
        assert loaded.class_info == key_model.class_info
        for sample in unseen_keys[:3]:
            assert loaded.detect(sample.image, min_score=0) == key_model.detect(sample.image, min_score=0)


@pytest.mark.parametrize(
    "environment", [{"RAYON_NUM_THREADS": "1"}, {"RAYON_NUM_THREADS": "3", "FIDDLEHEAD_SIMD": "portable"}], ids=str
)
def test_threads_and_instruction_sets_do_not_change_the_model(key_model, keys, environment):
    model = in_another_process("fh.train(given)", keys, **environment)
    assert [name for name, array in model.arrays.items() if (array != key_model.arrays[name]).any()] == []
    assert model.to_bytes() == key_model.to_bytes()


@pytest.mark.parametrize("name", _core.instruction_sets())
def test_each_instruction_set_detects_the_same(parts_model, unseen_keys, name):
    image = unseen_keys[0].image
    expression = "(fh._core.instruction_set(), given[0].detect(given[1], min_score=0))"
    answer = in_another_process(expression, (parts_model, image), FIDDLEHEAD_SIMD=name)
    assert answer == (name, parts_model.detect(image, min_score=0))


def test_another_seed_gives_another_good_model_and_training_is_quiet(key_model, keys, unseen_keys, assert_finds, capfd):
    reports = []
    model = fh.train(keys, seed=1, on_progress=lambda *report: reports.append(report))
    assert capfd.readouterr() == ("", "")
    assert model.detect(keys[0].image) != key_model.detect(keys[0].image)
    assert_finds(model, unseen_keys)
    assert len({stage for stage, _ in reports}) > 2
    assert all(0 <= fraction <= 1 for _, fraction in reports)


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_ctrl_c_stops_a_long_training(keys):
    script = """
import pickle, sys, fiddlehead as fh
report = lambda stage, fraction: print(stage, flush=True)
try:
    fh.train(pickle.load(sys.stdin.buffer), ferns=2100, candidates=4096, on_progress=report)
except KeyboardInterrupt:
    sys.exit(130)
"""
    with subprocess.Popen(
        [sys.executable, "-c", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # A shell's background jobs inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as child:
        try:
            child.stdin.write(pickle.dumps(keys))
            child.stdin.flush()
            assert any(b"fern" in stage for stage in child.stdout)
            child.send_signal(signal.SIGINT)
            assert child.wait(timeout=30) == 130
        finally:
            child.kill()
