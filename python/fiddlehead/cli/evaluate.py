"""`fiddlehead evaluate`."""

from json import dumps
from pathlib import Path
from typing import Any

from fiddlehead import api, evaluation
from fiddlehead.cli.console import progress, say
from fiddlehead.cli.flags import flags_from
from fiddlehead.cli.outputs import check_is_no_input
from fiddlehead.cli.reading import Format, Images, Split, read_dataset
from fiddlehead.evaluation.run import Scoring
from fiddlehead.files import check_writable
from fiddlehead.report import write_report


@flags_from(Scoring)
@flags_from(api.Loading, "Speed")
def evaluate(
    model: Path,
    data: Path,
    /,
    *,
    json: bool = False,
    report: Path | None = None,
    split: Split = None,
    format: Format = None,
    images: Images = None,
    **options: Any,
) -> None:
    """Measure a model on labelled images that it was not trained on.

    Example: `fiddlehead evaluate planes.model planes/test --report report.html`

    Parameters
    ----------
    model
        A model file.
    data
        The folder, or the label file. Where there are splits, it takes the test one, or else the validation one.
    json
        Print every figure and the curves as JSON.
    report
        Also write an HTML page with the curves, the worst mistakes and what to do next.
    """
    trained = api.load(model, options.pop("threads", None))
    if report:
        check_writable(report)
    samples = read_dataset(data, split, format, images, "test")
    if report:
        check_is_no_input(report, [model, data, *(sample.path for sample in samples)])
    with progress() as on_progress:
        result = evaluation.evaluate(trained, samples, on_progress=on_progress, **options)
    if report:
        write_report(result, report, model=trained, title=f"{model.name} on {Path(*data.resolve().parts[-2:])}")
        say(f"Saved {report}")
    print(dumps(result.to_dict()) if json else result)
