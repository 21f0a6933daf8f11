"""Turns declared settings into a command's flags."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from cyclopts import Group, Parameter, Token

from fiddlehead.config import Declaration, Options, declarations, spelt
from fiddlehead.phrases import either
from fiddlehead.schema import MismatchError, alternatives, choices, conform, is_mapping, is_sequence, length

Command = TypeVar("Command", bound=Callable[..., Any])


def _value(text: str, annotation: Any) -> Any:
    """What `text` means as a value of that type. The settings class reports whatever is wrong with it."""
    with suppress(MismatchError):
        return conform(text, annotation)
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        return float(text)
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)


def _convert(annotation: Any, _: Any, tokens: Sequence[Token]) -> Any:
    texts = [token.value for token in tokens]
    for option in alternatives(annotation):
        if is_sequence(option):
            return [_value(text, get_args(option)[0]) for text in texts]
        if is_mapping(option) and all("=" in text for text in texts):
            pairs = (text.rpartition("=") for text in texts)
            return {name: _value(text, get_args(option)[1]) for name, _, text in pairs}
    return _value(texts[0], annotation) if len(texts) == 1 else texts


def _flag(declared: Declaration, group: Group) -> inspect.Parameter:
    options = alternatives(declared.annotation)
    flag = partial(Parameter, group=group, show_default=False)
    default = "" if declared.default is None else f" Default: {spelt(declared.default)}."
    if set(options) <= {bool, type(None)}:
        negative = "--no-" + declared.name.replace("_", "-")
        annotation: Any = Annotated[bool, flag(help=declared.help + default, negative=negative)]
    else:
        kind: Any = str
        listed = any(get_origin(option) is Literal for option in options)
        notes = f" Give {either(choices(declared.annotation))}." if listed else ""
        if sequence := next(filter(is_sequence, options), None):
            kind = tuple[(str,) * count] if (count := length(sequence)) else list[str]  # type: ignore[misc]
        elif any(map(is_mapping, options)):
            kind = list[str]
            notes += " For one class, give CLASS=VALUE, and repeat the flag for others."
        annotation = Annotated[
            kind,
            flag(
                help=declared.help + notes + default,
                converter=partial(_convert, declared.annotation),
                consume_multiple=sequence is not None and not length(sequence),
                metavar=" ".join(["VALUE"] * (length(sequence) or 1)),
            ),
        ]
    return inspect.Parameter(declared.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def flags_from(options: type[Options], title: str = "Search") -> Callable[[Command], Command]:
    """Gives a command that takes `**keywords` a flag for each of `options` that it lacks. Only given flags reach it."""

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters
        group = Group.create_ordered(title)
        parameters = [one for one in own.values() if one.kind is not one.VAR_KEYWORD]
        parameters += [_flag(declared, group) for name, declared in declarations(options).items() if name not in own]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {one.name: one.annotation for one in parameters}
        return command

    return decorate
