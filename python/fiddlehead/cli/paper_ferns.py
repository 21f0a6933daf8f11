"""`fiddlehead paper ferns`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fiddlehead.cli.console import progress, say
from fiddlehead.config import read_config, refuse, unknown
from fiddlehead.errors import FiddleheadError
from fiddlehead.files import check_writable, make_folder, write_atomically


def ferns(
    data: Path,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")] = Path("ferns-paper"),
    experiments: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    config: Path | None = None,
    overwrite: bool = False,
) -> None:
    """Rerun the rotation paper's experiments, and write its tables and figures.

    Example: `fiddlehead paper ferns data -o results --experiments table1 figure5c`

    Parameters
    ----------
    data
        The folder that holds uiuc-cars and motorbikes, and for proposing also planes, tubes and screws.
    output
        The folder that gets NAME.txt for each experiment, and NAME.png for each figure. By default, ferns-paper.
    experiments
        Any of table1, figure3, figure4, figure5a, figure5b, figure5c, figure7, figure8 and proposing. By default, all.
    config
        A TOML file of settings that every training takes, such as a seed.
    overwrite
        Replace the results of an earlier run.
    """
    from fiddlehead.ferns_paper import EXPERIMENTS, plots
    from fiddlehead.ferns_paper.runs import Runs
    from fiddlehead.report.drawing import save_picture

    names = list(dict.fromkeys(experiments or EXPERIMENTS))
    refuse([unknown("experiment", name, EXPERIMENTS) for name in names if name not in EXPERIMENTS])
    if not data.is_dir():
        raise FiddleheadError(f"{data}: is not a folder")
    plots.library()
    runs = Runs(data, read_config(config) if config else {})
    make_folder(output)
    for path in (output / f"{name}{suffix}" for name in names for suffix in (".txt", ".png")):
        check_writable(path)
        if path.exists() and not overwrite:
            raise FiddleheadError(f"{path}: exists already: choose another folder, or pass --overwrite")
    for name in names:
        say(f"Running {name}")
        with progress() as runs.on_progress:
            result = EXPERIMENTS[name](runs)
        write_atomically(output / f"{name}.txt", f"{result}\n".encode())
        if result.picture:
            save_picture(result.picture, output / f"{name}.png")
        print(result, end="\n\n", flush=True)
    say(f"Wrote the results to {output}")
