import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import pytest
from cyclopts import App

from fiddlehead import Detections
from fiddlehead.cli.flags import flags_from
from fiddlehead.config import Settings, read_config, setting
from fiddlehead.errors import SettingError
from fiddlehead.search import Search


@dataclass(frozen=True, kw_only=True)
class Recipe(Settings):
    presets: ClassVar = {"paper": {"rounds": 9, "rate": 1.0}}

    rounds: int = setting(3, "Rounds.", low=1, high=10)
    rate: float = setting(0.5, "Rate.", low=0)
    kind: Literal["a", "b"] = setting("a", "Kind.")
    mirror: bool | Mapping[str, bool] | None = setting(None, "Mirror.")
    span: tuple[float, float] | None = setting(None, "Span.")
    names: Sequence[str] | None = setting(None, "Names.")
    folder: str | None = setting(None, "Folder.")

    def contradictions(self):
        return ["kind b needs rotations"] if self.kind == "b" and not self.rotations else []


def test_values_override_the_preset_which_overrides_the_defaults():
    recipe = Recipe.resolve({"preset": "paper", "rate": 0.5})
    assert (recipe.rounds, recipe.rate, recipe.kind) == (9, 0.5, "a")
    assert recipe.changes() == {"preset": "paper", "rate": 0.5}


def test_numpy_values_and_paths_become_plain(tmp_path):
    recipe = Recipe(rounds=np.int64(2), rate=1, span=np.arange(2), mirror={np.str_("a"): np.True_}, folder=tmp_path)
    assert repr([recipe.rounds, recipe.rate, recipe.span, recipe.mirror]) == "[2, 1.0, (0.0, 1.0), {'a': True}]"
    assert recipe.folder == str(tmp_path)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"rounds": 2.5}, "rounds must be a whole number, not 2.5"),
        ({"rounds": True}, "whole number"),
        ({"rounds": 11}, "from 1 to 10, not 11"),
        ({"rate": float("nan")}, "rate must be a number"),
        ({"rate": 10**400}, "rate must be a number"),
        ({"kind": "c"}, '"a" or "b"'),
        ({"preset": ["paper"]}, "preset must be"),
        ({"mirror": {"nut": 1}}, "one for each class"),
        ({"span": (1, 2, 3)}, "list of 2"),
        ({"rotations": "no"}, "true or false"),
        ({"ronds": 1}, "did you mean 'rounds'"),
    ],
)
def test_a_bad_setting_is_named(values, message):
    with pytest.raises(SettingError, match=message):
        Recipe.resolve(values)


def test_all_problems_come_at_once():
    with pytest.raises(SettingError, match="4 problems") as caught:
        Recipe.resolve({"rounds": 0, "rat": 1, "seed": -1, "kind": "b", "rotations": False})
    assert "kind b needs rotations" in str(pickle.loads(pickle.dumps(caught.value)))


def test_a_per_class_setting_must_name_known_classes():
    assert Recipe(mirror={"blot": True}).unknown_classes(["bolt"]) == [
        "mirror: there is no class 'blot': did you mean 'bolt'?"
    ]


def test_toml_is_read_as_editors_save_it(tmp_path):
    path = tmp_path / "settings.toml"
    path.write_bytes("\ufeffrounds = 4\r\n[mirror]\r\n'écrou' = true".encode())
    assert Recipe.resolve(read_config(path)) == Recipe(rounds=4, mirror={"écrou": True})


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "cannot be read"), (b"a = \n", "line 1"), (b"\xff\xfe", "UTF-8"), (b"a=" + b"[" * 9999, "not TOML")],
    ids=["missing", "broken", "utf-16", "deep"],
)
def test_bad_toml_names_its_file(tmp_path, content, message):
    path = tmp_path / "settings.toml"
    if content:
        path.write_bytes(content)
    with pytest.raises(SettingError, match=f"settings.toml.*{message}"):
        read_config(path)


@pytest.mark.parametrize(
    ("flags", "values"),
    [
        ("", {}),
        ("--rounds 4 --rate 1e-1 --kind b", {"rounds": 4, "rate": 0.1, "kind": "b"}),
        ("--no-rotations --mirror false", {"rotations": False, "mirror": False}),
        ("--mirror a=b=true --mirror 7=false", {"mirror": {"a=b": True, "7": False}}),
        ("--span -20 20", {"span": [-20, 20]}),
        ("--names 1 none --folder 2024", {"names": ["1", "none"], "folder": "2024"}),
    ],
)
def test_flags_follow_from_the_declarations(flags, values):
    @flags_from(Recipe)
    def command(**given: Any):
        return given

    assert App(default_command=command, result_action="return_value")(flags, exit_on_error=False) == values


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_score": 50}, "from 0 to 1"),
        ({"min_score": {"nut": -1}}, "from 0 to 1"),
        ({"min_size": 50, "max_size": 20}, "min_size .* max_size"),
        ({"region": (10, 10, 5, 20)}, "is empty"),
        ({"max_count": -1}, "max_count"),
        ({"threshold": 1}, "no option 'threshold'"),
    ],
)
def test_a_bad_search_is_named(options, message):
    with pytest.raises(SettingError, match=message):
        Search.resolve(options)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, "cba"),
        ({"min_score": {"b": 0.6}}, "ca"),
        ({"min_size": 15, "max_size": 25}, "b"),
        ({"angles": (-20, 20)}, "ca"),
        ({"angles": (340, 20)}, "ca"),
        ({"angles": (0, 360)}, "cba"),
        ({"region": (0, 0, 50, 50)}, "a"),
        ({"classes": "b"}, "b"),
        ({"max_count": 1}, "c"),
    ],
)
def test_a_search_narrows_detections(options, kept):
    boxes = [[10, 10, 10, 10, 350], [50, 10, 20, 20, 180], [90, 90, 30, 30, 10]]
    found = Detections(boxes=boxes, scores=[0.2, 0.5, 0.9], labels=list("abc"))
    assert "".join(Search.resolve(options).narrow(found).labels) == kept
