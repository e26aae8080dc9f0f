"""YAML files as people type them: PyYAML parses them, and pydantic checks them."""

import re
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.limits import check_limit
from sensorbench.datasets.reading.formats.encoding import read_text
from sensorbench.datasets.reading.names import find, suggestion, tokens


def _as_choice(value: Any) -> Any:
    return "_".join(tokens(value)) if isinstance(value, str) else value


ANY_CASE = BeforeValidator(_as_choice)
"""Lets `Time of day` stand for the choice `time_of_day`."""


class SettingsModel(BaseModel):
    """A mapping in a settings file. Keys may be in any case, and an empty one keeps its default."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _with_own_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        values = {}
        for key, value in given.items():
            name = find(str(key), cls.model_fields)
            if name is None:
                problem = f"is not a setting; {suggestion(str(key), cls.model_fields)}"
                raise PydanticCustomError("key", problem, {"key": key})
            if name in values:
                raise PydanticCustomError("key", "is given twice; keep one", {"key": key})
            values[name] = value
        return {name: value for name, value in values.items() if value is not None}


Model = TypeVar("Model", bound=SettingsModel)


class _TextLoader(yaml.SafeLoader):
    """Leaves values as text for pydantic, so that a column named `no` or `010` keeps its name."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]


_TextLoader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile("<<$"), None)
_TextLoader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("(~|null|)$", re.I), None)


def read_settings(path: Path, model: type[Model]) -> Model:
    """Read a file, or raise a `DataError` with the line, the key and the remedy."""
    try:
        root = yaml.compose(_tidy(read_text(path, "bytes of settings")), _TextLoader)
        if root is None:
            return model()
        if not isinstance(root, yaml.MappingNode):
            raise DataError(f"{path}: holds no settings; write each on a line, as `key: value`")
        _check_nodes(path, root)
        values = _TextLoader("").construct_document(root)
    except (yaml.YAMLError, ValueError) as error:
        if isinstance(error, DataError):
            raise
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or getattr(error, "reason", error)
        raise DataError(
            f"{place}: is not YAML ({problem}); check the indentation, "
            "and put quotes around text that has any of : # [ { *"
        ) from error
    except RecursionError:
        raise DataError(f"{path}: is nested too deeply, or contains itself; flatten it") from None
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise _explained(path, root, error) from None


def _tidy(text: str) -> str:
    """Undo what word processors, chat windows and the tab key do to YAML."""
    text = re.sub(r"(?m)^```.*$", "", text.replace("\xa0", " ").replace("\t", "    "))
    return re.sub(r"(?<=[\s\[{,])[\u201c\u2018]([^\n']*?)[\u201d\u2019]", r"'\1'", text)


def _check_nodes(path: Path, root: yaml.Node) -> None:
    """Refuse what PyYAML lets pass: a key given twice, and aliases that multiply the file."""

    @cache
    def size(node: yaml.Node) -> int:
        if isinstance(node, yaml.ScalarNode):
            return 2 + len(node.value)
        if isinstance(node, yaml.SequenceNode):
            return 2 + sum(map(size, node.value))
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    line = key.start_mark.line + 1
                    raise DataError(f"{path}, line {line}: `{key.value}` is given twice; keep one")
                seen.add(key.value)
        return 2 + sum(size(key) + size(value) for key, value in node.value)

    check_limit(path, size(root), "bytes of settings with their aliases written out")


def _explained(path: Path, root: yaml.Node, error: ValidationError) -> DataError:
    """Word the first of pydantic's complaints, with the key and the line that it is about."""
    complaint = error.errors()[0]
    keys = complaint["loc"]
    if complaint["type"] == "key":
        keys, problem = (*keys, complaint["ctx"]["key"]), complaint["msg"]
    elif complaint["type"] == "missing":
        problem = f"needs `{keys[-1]}`; add it"
    elif complaint["type"] == "value_error":
        problem = complaint["msg"].removeprefix("Value error, ")
    else:
        wish = re.sub(r"^\w+ (?=should)| or instance of \w+|, unable to .*", "", complaint["msg"])
        wish = re.sub("valid (tuple|list)", "list", wish)
        wish = wish.replace("valid dictionary", "`key: value`")
        problem = f"{wish}, not {repr(complaint['input'])[:60]}"

    node, name, line = root, "", 0
    for key in keys:
        if isinstance(node, yaml.SequenceNode) and isinstance(key, int):
            node, name = node.value[key], f"{name}[{key + 1}]"
            line = node.start_mark.line + 1
        elif isinstance(node, yaml.MappingNode):
            pairs = {pair[0].value: pair for pair in node.value}
            if typed := find(str(key), pairs):
                line, node = pairs[typed][0].start_mark.line + 1, pairs[typed][1]
                name = f"{name}.{typed}"
    place = f"{path}, line {line}: `{name[1:]}`" if name else f"{path}:"
    return DataError(f"{place} {problem}")
