"""`fiddlehead paper words`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fiddlehead.cli.console import progress, say
from fiddlehead.cli.reading import read_dataset
from fiddlehead.errors import SettingError


def words(
    data: Path,
    /,
    *,
    tests: Annotated[list[int] | None, Parameter(consume_multiple=True)] = None,
    cache: Path = Path("~/.cache/fiddlehead"),
    seed: int = 0,
) -> None:
    """Rerun the 30 tests of the bag-of-words paper. Run it again to go on from where it stopped.

    Example: `fiddlehead paper words graz02-cars --tests 1 2 3`

    Parameters
    ----------
    data
        A folder with the splits train and test, labelled with masks. The paper's is Graz-02 cars.
    tests
        The numbers of the tests to run. By default, all.
    cache
        Where finished steps and tests are kept. By default, ~/.cache/fiddlehead.
    seed
        The seed of every training.
    """
    from fiddlehead.words.cache import Cache
    from fiddlehead.words.published import TESTS
    from fiddlehead.words.rerun import Rerun, tables

    numbers = sorted(set(tests or range(1, len(TESTS) + 1)))
    if strangers := [number for number in numbers if not 1 <= number <= len(TESTS)]:
        raise SettingError(f"tests are numbered from 1 to {len(TESTS)}, so there is no test {strangers[0]}")
    train, test = read_dataset(data, "train", None, None, "train"), read_dataset(data, "test", None, None, "test")
    rerun = Rerun(train, test, Cache(cache), seed)
    say(f"Keeping finished steps in {cache}")
    results = {}
    for number in numbers:
        say(f"Test {number}: {', '.join(TESTS[number - 1][:4])}")
        with progress() as on_progress:
            results[number] = rerun.result(number, on_progress)
    print(*tables(results), sep="\n")
