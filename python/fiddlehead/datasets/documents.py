"""Opens a label file as text, JSON, XML or YAML, within limits, and finds the line that a part of it came from."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

import numpy as np

from fiddlehead.errors import DatasetError
from fiddlehead.files import read_start

MAX_BYTES = 2**31
MAX_TEXT_BYTES = 2**29
MAX_YAML_BYTES = 2**18
MAX_DEPTH = 100
_CHUNK = 2**14
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)])
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]++|\\.)*+"|\{')


def _read_bytes(path: str, limit: int) -> bytes:
    try:
        if len(start := read_start(path, _CHUNK)) < _CHUNK:
            return start
        with open(path, "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise DatasetError(f"{path}: is larger than the limit of {limit:,} bytes for such a file")
            return file.readall()
    except OSError as error:
        raise DatasetError(f"{path}: cannot be read: {error.strerror}") from error


def read_text(path: str, limit: int = MAX_BYTES) -> str:
    """Every label file is UTF-8, whatever it declares: dlib writes UTF-8 and declares ISO-8859-1."""
    content = _read_bytes(path, limit)
    try:
        if (fault := content.find(0)) < 0:
            return content.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        fault = error.start
    line = content.count(b"\n", 0, fault) + 1
    raise DatasetError(f"{path}, line {line}: is not UTF-8 text: save it as UTF-8")


def read_lines(path: str, limit: int = MAX_TEXT_BYTES) -> list[str]:
    return read_text(path, limit).replace("\r\n", "\n").replace("\r", "\n").split("\n")


def read_yaml(path: str) -> Any:
    """Lists, mappings and strings only, so that a class called `no` or `010` keeps its name."""
    import yaml

    text, depth = read_text(path, MAX_YAML_BYTES), 0
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise _too_deep(path)
            if tag := getattr(event, "tag", None):
                line = event.start_mark.line + 1 if event.start_mark else 1
                raise DatasetError(f"{path}, line {line}: has the YAML tag {tag}, and tags are not allowed")
        return yaml.load(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise DatasetError(f"{path}, line {line}: is not valid YAML: {error.problem}") from error
    except yaml.YAMLError as error:
        raise DatasetError(f"{path}: is not valid YAML: {error}") from error


def _too_deep(path: str) -> DatasetError:
    return DatasetError(f"{path}: is nested deeper than the limit of {MAX_DEPTH} levels")


class Document:
    """A parsed file. Its parts are `(line number, content)` pairs, unless a subclass finds their lines."""

    def __init__(self, path: str, root: Any = None) -> None:
        self.path = path
        self.root = root

    def line_of(self, part: Any) -> int | None:
        return part[0] if isinstance(part, tuple) else None

    def place(self, part: Any = None) -> str:
        line = self.line_of(part)
        return self.path if line is None else f"{self.path}, line {line}"


class TextDocument(Document):
    """Its root is the lines that are not blank."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.root = [row for row in enumerate(read_lines(path), 1) if row[1].strip()]


class JsonDocument(Document):
    def __init__(self, path: str) -> None:
        super().__init__(path, parse_json(read_text(path), path))

    def line_of(self, part: Any) -> int | None:
        return self._lines.get(id(part))

    def place(self, part: Any = None) -> str:
        # Many tools write the whole file on one line.
        known_as = part.get("id") if isinstance(part, dict) else None
        return super().place(part) + (f", id {known_as}" if isinstance(known_as, int | str) else "")

    @cached_property
    def _lines(self) -> dict[int, int]:
        """The parser keeps no positions, but the n-th opening brace starts the n-th mapping."""
        content, lines, line, last = read_text(self.path), {}, 1, 0
        braces = (match.start() for match in _STRING_OR_BRACE.finditer(content) if match[0] == "{")
        for mapping, position in zip(_mappings(self.root), braces, strict=False):
            line += content.count("\n", last, position)
            lines[id(mapping)], last = line, position
        return lines


def parse_json(content: str, path: str, first_line: int = 1) -> Any:
    if _nests_too_deep(content):
        raise _too_deep(path)
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        place = f"{path}, line {first_line + error.lineno - 1}, column {error.colno}"
        raise DatasetError(f"{place}: is not valid JSON: {error.msg}") from error
    except ValueError as error:
        raise DatasetError(f"{path}: is not valid JSON: {error}") from error


def _nests_too_deep(content: str) -> bool:
    """The parser has only Python's recursion limit, which differs between versions and programs."""
    if content.count("[") + content.count("{") <= MAX_DEPTH:
        return False
    # With the escapes gone, every quote opens or closes a string.
    marks = content.encode().replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    depth = in_string = 0
    for start in range(0, len(marks), _CHUNK):
        chunk = np.frombuffer(marks[start : start + _CHUNK], np.uint8)
        quoted = (in_string + np.cumsum(chunk == ord('"'))) % 2
        depths = depth + np.cumsum(_STEPS[chunk] * (1 - quoted))
        if depths.max() > MAX_DEPTH:
            return True
        depth, in_string = depths[-1], quoted[-1]
    return False


def _mappings(root: Any) -> Iterator[dict[str, Any]]:
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending.extend(reversed(node.values()))
        elif isinstance(node, list):
            pending.extend(reversed(node))


class XmlDocument(Document):
    def __init__(self, path: str) -> None:
        content = read_text(path)
        if "<!ENTITY" in content or "<!ATTLIST" in content:
            raise DatasetError(f"{path}: declares XML entities or default attributes, which are not allowed")
        builder = ElementTree.TreeBuilder()
        holder = builder.start("document", {})  # gives sight of the tree while it grows
        parser = ElementTree.XMLParser(target=builder)
        try:
            for start in range(0, len(content), _CHUNK):
                parser.feed(content[start : start + _CHUNK])
                # The branch that is still open is checked as it grows, so a refusal costs little memory.
                _check_depth(holder, path, lambda element: element[-1:])
            builder.end("document")
            parser.close()
        except ElementTree.ParseError as error:
            cause = expat.ErrorString(error.code)
            raise DatasetError(f"{path}, line {error.position[0]}: is not valid XML: {cause}") from error
        if content.count("<") > MAX_DEPTH:
            _check_depth(holder, path, iter)
        super().__init__(path, holder[0])

    def line_of(self, part: Any) -> int | None:
        return None if part is None else self._lines.get(id(part))

    @cached_property
    def _lines(self) -> dict[int, int]:
        lines: list[int] = []
        parser = expat.ParserCreate()
        parser.StartElementHandler = lambda *_: lines.append(parser.CurrentLineNumber)
        parser.Parse(read_text(self.path), True)
        return dict(zip(map(id, self.root.iter()), lines, strict=False))


def _check_depth(holder: Element, path: str, children: Callable[[Element], Iterable[Element]]) -> None:
    level = [holder]
    for _ in range(MAX_DEPTH + 1):
        if not (level := list(chain.from_iterable(map(children, filter(len, level))))):
            return
    raise _too_deep(path)
