"""`fiddlehead train`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from fiddlehead import api
from fiddlehead.cli.console import progress, say
from fiddlehead.cli.flags import flags_from
from fiddlehead.cli.outputs import check_is_no_input
from fiddlehead.cli.reading import Format, Images, Split, read_dataset
from fiddlehead.config import Settings
from fiddlehead.datasets import check_images
from fiddlehead.errors import FiddleheadError
from fiddlehead.files import check_writable


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except FiddleheadError as error:
        problems.append(str(error))


@flags_from(api.model_type("words").settings_type, "Settings of words")
@flags_from(api.model_type("ferns").settings_type, "Settings of ferns")
@flags_from(Settings, "Settings")
def train(
    data: Path,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    method: api.Method | None = None,
    upright: bool = False,
    config: Path | None = None,
    split: Split = None,
    format: Format = None,
    images: Images = None,
    **settings: Any,
) -> None:
    """Learn the objects that are labelled in a folder. No setting is needed.

    Example: `fiddlehead train planes/train -o planes.model`

    Parameters
    ----------
    data
        The folder, or the label file, that a labelling tool exported.
    output
        The model file to write.
    method
        The default, ferns, finds rigid shapes at any rotation. Words finds objects seen from any side, and their masks.
    upright
        Search one heading only. The same as `--no-rotations`.
    config
        A TOML file of settings. Flags override it.
    """
    problems: list[str] = []
    if upright and settings.get("rotations"):
        problems.append("--upright contradicts --rotations")
    settings |= ({"rotations": False} if upright else {}) | ({"method": method} if method else {})
    with _noting(problems):
        _, chosen = api.choose(config, settings)
    with _noting(problems):
        check_writable(output)
    with _noting(problems):
        samples = read_dataset(data, split, format, images, "train")
        check_is_no_input(output, [data, config, *(sample.path for sample in samples)])
        if problems:
            # Training would check these itself, but one run should list everything that is wrong.
            check_images(samples)
    if problems:
        raise FiddleheadError("\n".join(problems))

    start = time.perf_counter()
    with progress() as on_progress:
        model = api.train(samples, chosen, on_progress=on_progress)
    model.save(output)
    say(f"Trained in {time.perf_counter() - start:.1f} s and saved {output}")
    print(model)
