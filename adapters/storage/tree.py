"""A model's state as a tree of JSON, with its arrays and foreign objects in files beside it.

A node is a JSON scalar, or a list that begins with its kind. skops could hold all of it, but
importing skops imports all of scikit-learn and torch, which takes longer than most commands do.
So only the objects of other libraries go to it, and of those only the ones without tensors.
"""

import dataclasses
import io
import json
import pkgutil
import sys
import zipfile
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from sensorbench.adapters.imports import is_pure_python, libraries
from sensorbench.adapters.storage import tensors
from sensorbench.adapters.storage.keys import KEYS, OWN
from sensorbench.adapters.storage.known_answers import Storable

_SEQUENCES = {"list": list, "tuple": tuple, "set": set}
_MAPPINGS: dict[str, Callable[..., Any]] = {
    "dict": dict,
    "ordered-dict": OrderedDict,
    "dict-of-dicts": partial(defaultdict, dict),
}


def encode(value: Any, files: dict[str, bytes]) -> Any:
    """Return the value's node, and add the files that it refers to."""
    encoder = _Encoder(files)
    root = encoder.node(value)
    if encoder.tensors:
        files[tensors.WEIGHTS_FILE] = tensors.dumps(dict(encoder.tensors.values()))
    return root


def types(node: Any, files: dict[str, bytes]) -> list[str]:
    """Return the names of the types that decoding would have to trust."""
    return sorted(set(_types(node, files)))


def decode(node: Any, files: dict[str, bytes], trusted: list[str]) -> Any:
    """Return the value of a node whose `types` have been checked."""
    return _Decoder(files, trusted).value(node)


class _Encoder:
    def __init__(self, files: dict[str, bytes]) -> None:
        self._files = files
        self.tensors: dict[int, tuple[str, Any]] = {}
        """Each tensor with its key, by its identity, so that tied weights stay tied."""

    def node(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if kind in (list, tuple):
            return [kind.__name__, *map(self.node, value)]
        if kind is set and all(type(item) is str for item in value):
            return ["set", *sorted(value)]
        if isinstance(value, tuple) and path_of(kind) in KEYS:  # named tuples, which kernels take
            return ["record", path_of(kind), self.node(kind._asdict(value))]
        if kind in (dict, OrderedDict):
            return self._mapping("dict" if kind is dict else "ordered-dict", value)
        if kind is defaultdict and value.default_factory is dict:  # an optimiser's state
            return self._mapping("dict-of-dicts", value)
        if isinstance(value, type) and path_of(value) in KEYS:
            return ["type", path_of(value)]
        is_record = dataclasses.is_dataclass(kind) and kind.__module__.startswith(OWN)
        if is_record or isinstance(value, Storable):
            if is_record and path_of(kind) not in KEYS:
                raise TypeError(f"{path_of(kind)} has no key. Give it one in storage/keys.py.")
            return self._object(value)
        if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            return [
                "array" if kind is np.ndarray else "scalar",
                self._file("npy", buffer.getvalue()),
            ]
        if name := tensors.public_name(value):
            return ["type", name]
        if kind is FunctionType:
            return ["type", path_of(value)]
        if "torch" in sys.modules and any("torch" in libraries(part) for part in parts_of(value)):
            return self._with_torch(value)
        return ["foreign", self._file("skops", _skops().dumps(value))]

    def _with_torch(self, value: Any) -> Any:
        """Take apart what is or holds something of torch's, which skops cannot store."""
        if tensors.is_tensor(value):
            key, _ = self.tensors.setdefault(id(value), (str(len(self.tensors)), value))
            return ["tensor", key, *tensors.describe(value)]
        if tensors.is_device(value):
            return ["device", str(value)]
        if path_of(type(value)) == "torch.Size":
            return ["tuple", *value]
        if not is_pure_python(type(value)) or not hasattr(value, "__dict__"):
            raise TypeError(f"it holds a {path_of(type(value))}. Do not keep that after fitting.")
        return self._object(value)

    def _object(self, value: Any) -> Any:
        return ["object", path_of(type(value)), self.node(value.__getstate__() or {})]

    def _mapping(self, kind: str, value: dict[Any, Any]) -> Any:
        return [kind, *(self.node(item) for pair in value.items() for item in pair)]

    def _file(self, suffix: str, content: bytes) -> str:
        name = f"{len(self._files)}.{suffix}"
        self._files[name] = content
        return name


class _Decoder:
    def __init__(self, files: dict[str, bytes], trusted: list[str]) -> None:
        self._files, self._trusted = files, trusted
        weights = files.get(tensors.WEIGHTS_FILE)
        self._weights = tensors.loads(weights) if weights else {}
        self._tensors: dict[str, Any] = {}

    def value(self, node: Any) -> Any:
        if not isinstance(node, list):
            return node
        kind, *parts = node
        if kind in ("array", "scalar"):
            array = np.load(io.BytesIO(self._files[parts[0]]), allow_pickle=False)
            return array if kind == "array" else array[()]
        if kind == "foreign":
            return _skops().loads(self._files[parts[0]], trusted=self._trusted)
        if kind == "type":
            return pkgutil.resolve_name(parts[0])
        if kind == "device":
            return tensors.device(parts[0])
        if kind == "tensor":
            key, *description = parts
            if key not in self._tensors:
                self._tensors[key] = tensors.restore(self._weights[key], *description)
            return self._tensors[key]
        items = [self.value(part) for part in parts]
        if kind in _MAPPINGS:
            return _MAPPINGS[kind](zip(items[::2], items[1::2], strict=True))
        if kind == "record":
            return pkgutil.resolve_name(str(parts[0]))(**items[1])
        if kind != "object":
            return _SEQUENCES[kind](items)
        value = object.__new__(pkgutil.resolve_name(str(parts[0])))
        getattr(value, "__setstate__", vars(value).update)(items[1])
        return value


def rename(node: Any, files: dict[str, bytes], new_name: Callable[[str], str]) -> None:
    """Give each type that the node names its `new_name`, within foreign objects too."""
    if not isinstance(node, list):
        return
    if node[0] == "foreign":
        files[node[1]] = _renamed_skops(files[node[1]], new_name)
    elif node[0] in ("object", "type", "record"):
        node[1] = new_name(node[1])
    for part in node[1:]:
        rename(part, files, new_name)


def can_store(value: object) -> bool:
    """Tell whether an object comes back from a saved model."""
    try:
        files: dict[str, bytes] = {}
        root = encode(value, files)
        decode(root, files, types(root, files))
    except Exception:  # Foreign objects fail in ways of their own.
        return False
    return True


def path_of(kind: type | FunctionType) -> str:
    """Return `module.Class`."""
    return f"{kind.__module__}.{kind.__qualname__}"


def parts_of(root: object) -> list[object]:
    """Return the object and all that it holds, once each, and each after its own parts."""
    seen, found = set(), []

    def visit(value: object) -> None:
        if id(value) in seen or isinstance(value, type | ModuleType):
            return
        seen.add(id(value))
        parts = list(getattr(value, "__dict__", {}).values())
        if isinstance(value, dict):
            parts += value.values()
        elif isinstance(value, list | tuple | set):
            parts += value
        elif isinstance(value, np.ndarray) and value.dtype == object:
            parts += list(value.flat)
        for part in parts:
            visit(part)
        found.append(value)

    visit(root)
    return found


def zipped(files: dict[str, bytes]) -> bytes:
    """Return a zip archive of the files. It holds no time, so equal files give equal bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 4)
    return buffer.getvalue()


def unzipped(data: bytes) -> dict[str, bytes]:
    """Return the files of a zip archive."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _renamed_skops(data: bytes, new_name: Callable[[str], str]) -> bytes:
    """Rewrite the types in a skops archive. A key is a `__class__` with an empty `__module__`."""
    changed = False

    def renamed(entry: dict[str, Any]) -> dict[str, Any]:
        nonlocal changed
        if isinstance(entry.get("__class__"), str):
            name = f"{entry['__module__']}.{entry['__class__']}".removeprefix(".")
            if new_name(name) != name:
                entry["__module__"], _, entry["__class__"] = new_name(name).rpartition(".")
                changed = True
        return entry

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        schema = json.loads(archive.read("schema.json"), object_hook=renamed)
    if not changed:
        return data
    return zipped(unzipped(data) | {"schema.json": json.dumps(schema).encode()})


def _types(node: Any, files: dict[str, bytes]) -> Iterator[str]:
    if not isinstance(node, list):
        return
    if node[0] == "foreign":
        yield from _skops().get_untrusted_types(data=files[node[1]])
    elif node[0] in ("object", "type", "record"):
        yield str(node[1])
    for part in node[1:]:
        yield from _types(part, files)


def _skops() -> Any:
    import skops.io

    return skops.io
