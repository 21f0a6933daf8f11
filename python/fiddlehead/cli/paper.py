"""`fiddlehead paper`."""

from cyclopts import App

from fiddlehead.cli.paper_words import words

paper = App(
    name="paper",
    help="Rerun a paper's experiments, and print its figures beside ours.\n\n"
    "Example: `fiddlehead paper words graz02-cars`",
)
paper.command(words)
