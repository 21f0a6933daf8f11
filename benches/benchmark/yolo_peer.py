"""The neural peer: yolo26n-obb in ONNX Runtime, the network alone.

Its weights are untrained, which times the same, so nothing is said of its accuracy. Ultralytics is AGPL: it is
installed into an environment of its own, and runs once, to export the network.
"""

import os
import subprocess
import sys
import venv
from collections.abc import Callable
from pathlib import Path

import numpy as np

NAME = "yolo26n-obb"
STRIDE = 32
EXPORT = f"from ultralytics import YOLO; YOLO('{NAME}.yaml').export(format='onnx', dynamic=True, simplify=True)"
# Both libraries would otherwise report their use over the network.
os.environ.update(ORT_DISABLE_TELEMETRY="1", YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")


def exported(cache: Path) -> Path:
    """The network's ONNX file, made on first use."""
    network = cache / f"{NAME}.onnx"
    if not network.exists():
        print(f"Installing ultralytics and torch in {cache}, to export {NAME} once", file=sys.stderr)
        venv.create(cache / "ultralytics", symlinks=True, with_pip=True)
        python = cache / "ultralytics" / "bin" / "python"
        install = [python, "-m", "pip", "install", "-q", "ultralytics", "onnx", "onnxslim", "onnxruntime"]
        subprocess.run(install, check=True, stdout=sys.stderr)
        settings = os.environ | {"YOLO_CONFIG_DIR": str(cache)}
        subprocess.run([python, "-c", EXPORT], check=True, stdout=sys.stderr, cwd=cache, env=settings)
    return network


def padded(width: int, height: int) -> tuple[int, int]:
    return -(-width // STRIDE) * STRIDE, -(-height // STRIDE) * STRIDE


def forward_pass(network: Path, width: int, height: int, threads: int) -> Callable[[], object]:
    """A call that runs the network on an image of this `padded` size."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # With its sizes fixed, the graph is optimised as if it had been exported for this image.
    for name, size in {"batch": 1, "height": height, "width": width}.items():
        options.add_free_dimension_override_by_name(name, size)
    session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
    pixels = np.random.default_rng(0).random((1, 3, height, width), np.float32)
    return lambda: session.run(None, {"images": pixels})
