"""Writes settings.md from the settings' declarations."""

from pathlib import Path

from fiddlehead.api import METHODS, model_type
from fiddlehead.config import Settings, declarations, spelt
from fiddlehead.evaluation.run import Scoring
from fiddlehead.schema import describe
from fiddlehead.search import Search

INTRODUCTION = """# Settings

<!-- Written by `python docs/write_settings.py`. Change the declarations, not this page. -->

Training needs no settings. Each one below is a keyword, a key in a TOML file, and a flag with dashes for underscores.
Keywords and flags override the file, which overrides the preset, which overrides the defaults. All bad settings are
reported together, before work starts.

| Python | TOML | flag |
|---|---|---|
| `fh.train(data, "settings.toml")` | | `--config settings.toml` |
| `method="words"` | `method = "words"` | `--method words` |
| `rotations=False` | `rotations = false` | `--no-rotations` or `--upright` |
| `symmetry={"nut": 60, "pin": 180}` | `symmetry = { nut = 60, pin = 180 }` | `--symmetry nut=60 --symmetry pin=180` |

The options of `detect` and `evaluate` are keywords and flags only.
"""


def table(title, options, inherited=None):
    lines = [f"## {title}", "", "| name | default | values | meaning |", "|---|---|---|---|"]
    for name, declared in declarations(options).items():
        if inherited is None or name not in declarations(inherited):
            default = f"`{spelt(declared.default)}`"
            values = "; ".join(filter(None, [describe(declared.annotation), declared.range]))
            lines.append(f"| `{name}` | {default} | {values} | {declared.help} |")
    for name, values in getattr(options, "presets", {}).items():
        pairs = ", ".join(f"`{key} = {spelt(value)}`" for key, value in values.items())
        lines += ["", f'`preset = "{name}"` sets {pairs}.']
    return "\n".join(lines) + "\n"


def page():
    sections = [
        table("Training, with either method", Settings),
        *(table(f"Training {method}", model_type(method).settings_type, Settings) for method in METHODS),
        table("Options of `detect` and `evaluate`", Search),
        table("Options of `evaluate` alone", Scoring, Search),
    ]
    return "\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    Path(__file__).with_name("settings.md").write_text(page(), "utf-8")
