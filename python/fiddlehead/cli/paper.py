"""`fiddlehead paper`."""

from cyclopts import App

from fiddlehead.cli.paper_ferns import ferns
from fiddlehead.cli.paper_words import words

paper = App(
    name="paper",
    help="Rerun a paper's experiments, and print its figures beside ours.\n\nExample: `fiddlehead paper ferns data`",
)
paper.command(ferns)
paper.command(words)
