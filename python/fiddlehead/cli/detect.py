"""`fiddlehead detect`."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from fiddlehead import api
from fiddlehead.batch import detect_all
from fiddlehead.batch.inputs import Input, expand_all
from fiddlehead.batch.video import is_video
from fiddlehead.batch.workers import connect
from fiddlehead.batch.writers import GeoJsonWriter, TableWriter
from fiddlehead.cli.console import progress, say
from fiddlehead.cli.flags import flags_from
from fiddlehead.cli.outputs import check_is_no_input
from fiddlehead.config import unknown
from fiddlehead.datasets import writing
from fiddlehead.datasets.writer import Writer
from fiddlehead.errors import FiddleheadError, SettingError
from fiddlehead.phrases import counted
from fiddlehead.rasters.geo import Georeference
from fiddlehead.search import Search

FORMATS = ("table", *writing.FORMATS, "geojson")
FORMAT_HELP = f"One of {', '.join(FORMATS)}. By default, what the output's suffix suggests, or else a table."


@flags_from(api.Loading, "Speed")
@flags_from(Search)
def detect(
    model: Path,
    /,
    *inputs: Annotated[str, Parameter(required=True)],
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    format: Annotated[str | None, Parameter(help=FORMAT_HELP)] = None,
    draw: Path | None = None,
    overwrite: bool = False,
    scheduler: str | None = None,
    **options: Any,
) -> int:
    """Find objects in images and videos.

    Example: `fiddlehead detect planes.model photos/ -o planes.csv --draw drawn/`

    Parameters
    ----------
    model
        A model file.
    inputs
        Images, videos, folders of them, or globs.
    output
        Write here, not to standard output: a folder for dota, yolo-obb and labelme, and otherwise a file.
    draw
        Also save each input in this folder, with its detections drawn.
    overwrite
        Replace results, labels and pictures that exist. Inputs are never replaced.
    scheduler
        Search on the Dask cluster whose scheduler has this address.
    """
    format = _chosen_format(format, output)
    trained = api.load(model, options.pop("threads", None))
    trained.search(**options)
    files = expand_all(inputs)
    if format == "geojson":
        files = [_georeferenced(one) for one in files]
    readable = [one for one in files if not one.error]
    if output:
        check_is_no_input(output, [model, *(one.path for one in files)])

    searched = objects = failures = 0
    with ExitStack() as stack:
        # The bar passes on whole lines of what shares its terminal, which suits only the table.
        shares_terminal = output is None and sys.stdout.isatty()
        on_progress = stack.enter_context(progress()) if format == "table" or not shares_terminal else None
        writer = stack.enter_context(_open_writer(format, output, trained.classes, overwrite, readable))
        writer.check(one.name for one in readable if not is_video(one.path))
        annotator = None
        if draw:
            from fiddlehead.batch.annotating import Annotator

            annotator = stack.enter_context(closing(Annotator(trained, draw, readable, overwrite)))
        client = stack.enter_context(connect(scheduler)) if scheduler else None
        if client and not client.nthreads():
            say(f"The scheduler at {scheduler} has no workers yet: waiting for one")
        results = detect_all(trained, files, client=client, on_progress=on_progress, **options)
        for result in stack.enter_context(closing(results)):
            if result.error:
                failures += 1
                say(f"fiddlehead: {result.error}")
                continue
            writer.write(result.path or result.name, result.size, result.found, result.name, result.frame)
            if annotator:
                annotator.add(result)
            searched, objects = searched + 1, objects + len(result.found)
        if not searched:
            # An error, so that no empty file takes the place of an earlier output.
            raise FiddleheadError("nothing could be searched")
    if failures or sys.stderr.isatty():
        failed = f"; {failures:,} could not be searched" if failures else ""
        say(f"Found {counted(objects, 'object')} in {counted(searched, 'image')}{failed}")
    return 1 if failures else 0


def _chosen_format(format: str | None, output: Path | None) -> str:
    if format is None and output:
        format = "geojson" if output.suffix.lower() == ".geojson" else writing.format_for(output)
        if format is None:
            raise SettingError(f"{output}: its name suggests no format: give --format, one of {', '.join(FORMATS)}")
    if format is not None and format not in FORMATS:
        raise SettingError(unknown("format", format, FORMATS))
    return format or "table"


def _georeferenced(one: Input) -> Input:
    """The input, or its failure now, before a long search, if it cannot be placed on the Earth."""
    try:
        if not one.error:
            Georeference.of(one.path)
    except FiddleheadError as error:
        return replace(one, error=error)
    return one


def _open_writer(
    format: str, output: Path | None, classes: Sequence[str], overwrite: bool, inputs: Sequence[Input]
) -> Writer:
    out = output or sys.stdout
    if format == "table":
        paths = [one.path for one in inputs]
        return TableWriter(out, classes, overwrite, images=paths, frames=any(map(is_video, paths)))
    if format == "geojson":
        return GeoJsonWriter(out, classes, overwrite)
    return writing.open_writer(format, out, classes=classes, overwrite=overwrite)
