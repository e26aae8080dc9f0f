"""The source of a module that makes a model from a notebook or script again, and nothing else.

It holds the model's own definitions, and whatever they refer to: imports, other definitions, and
the present values of variables.
"""

import __future__

import ast
import inspect
import linecache
import re
import symtable
import sys
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from sensorbench.adapters.imports import is_pure_python

MOST_CELLS = 100_000
"""Of an array that is written out as text."""
_REBUILT = """def _rebuilt(kind, state):
    made = object.__new__(kind)
    vars(made).update(state)
    return made"""


class NoSource(Exception):
    """Says which part of a model cannot be written as source."""


def source_of(model: object, name: str) -> str:
    """Return a module's text, in which `name` is a copy of the class, function or instance."""
    writer = _Writer()
    writer.bind(name, model)
    source = "\n\n\n".join([*writer.header(), *writer.statements]) + "\n"
    _verify(source, writer.definitions)
    return source


def import_path(value: object) -> str | None:
    """Return `module:name` if another process can import this class or function by it."""
    module, name = getattr(value, "__module__", None), getattr(value, "__name__", "")
    if isinstance(module, str) and is_importable(module):
        return f"{module}:{name}" if getattr(sys.modules.get(module), name, None) is value else None
    return None


def is_importable(module: str) -> bool:
    """Tell whether a new process with this one's `sys.path` would find the module."""
    top = module.partition(".")[0]
    return top != "__main__" and any(finder.find_spec(top, None) for finder in sys.meta_path)


class _Writer:
    def __init__(self) -> None:
        self.statements: list[str] = []
        self.definitions: dict[str, Any] = {}
        self._imports: set[str] = set()
        self._bound: dict[str, object] = {}
        self._mutables: dict[int, object] = {}

    def header(self) -> Iterator[str]:
        functions = [each for value in self.definitions.values() for each in _functions(value)]
        if any(f.__code__.co_flags & __future__.annotations.compiler_flag for f in functions):
            yield "from __future__ import annotations"
        if self._imports:
            yield "\n".join(sorted(self._imports))

    def bind(self, name: str, value: Any) -> None:
        """Add what gives the name this value."""
        if name in self._bound:
            if self._bound[name] is not value:
                raise NoSource(f"it uses two different things that are called {name}")
            return
        self._bound[name] = value
        if isinstance(value, ModuleType):
            if not is_importable(value.__name__):
                raise NoSource(f"the module {value.__name__} cannot be imported by its name")
            alias = "" if name == value.__name__ else f" as {name}"
            self._imports.add(f"import {value.__name__}{alias}")
        elif path := import_path(value):
            module, attribute = path.split(":")
            alias = "" if name == attribute else f" as {name}"
            self._imports.add(f"from {module} import {attribute}{alias}")
        elif _is_definition(value) and name == value.__name__:
            self._define(value)
        else:
            self.statements.append(f"{name} = {self._expression(value)}")

    def _define(self, value: Any) -> None:
        text, scope = _definition(value), _scope(value)
        for name in sorted(_global_names(text) & scope.keys() - {value.__name__}):
            self.bind(name, scope[name])
            if isinstance(scope[name], ModuleType):
                self._import_submodules(name, scope[name].__name__, text)
        self.statements.append(text)
        self.definitions[value.__name__] = value

    def _import_submodules(self, name: str, module: str, text: str) -> None:
        """`import scipy.signal` binds only `scipy`, which alone may not bring `signal`."""
        for attributes in re.findall(rf"\b{name}((?:\.\w+)+)", text):
            path = module
            for attribute in attributes.split(".")[1:]:
                path += f".{attribute}"
                if getattr(sys.modules.get(path), "__name__", None) == path:
                    self._imports.add(f"import {path} as _{path.replace('.', '_')}")

    def _expression(self, value: Any) -> str:
        kind = type(value)
        if value is None or kind in (bool, int, str, bytes, range):
            return repr(value)
        if kind is float:
            return repr(value) if np.isfinite(value) else f"float('{value}')"
        if import_path(value) or _is_definition(value):
            self.bind(value.__name__, value)
            return str(value.__name__)
        if kind is tuple:
            return f"({''.join(f'{self._expression(item)}, ' for item in value)})"
        if isinstance(value, np.generic):
            return f"{self._expression(np.asarray(value))}[()]"
        if kind.__module__ == "torch" and kind.__name__ in ("device", "dtype"):
            self.bind("torch", sys.modules["torch"])
            return f"torch.{value!r}" if kind.__name__ == "device" else repr(value)
        if id(value) in self._mutables:
            raise NoSource(f"it refers to one {kind.__name__} in two places")
        self._mutables[id(value)] = value
        return self._mutable_expression(value)

    def _mutable_expression(self, value: Any) -> str:
        kind, write = type(value), self._expression
        if kind is list:
            return f"[{', '.join(map(write, value))}]"
        if kind is set:
            return f"set([{', '.join(sorted(map(write, value)))}])"
        if kind is dict:
            return f"{{{', '.join(f'{write(key)}: {write(item)}' for key, item in value.items())}}}"
        if kind is np.ndarray and value.dtype.kind in "biufU" and 0 < value.size <= MOST_CELLS:
            return f"{write(np.array)}({write(value.tolist())}, {str(value.dtype)!r})"
        if kind is partial:
            return self._call(partial, value.func, *value.args, **value.keywords)
        if hasattr(value, "get_params") and hasattr(value, "set_params"):
            return self._call(kind, **value.get_params(deep=False))
        is_plain = is_pure_python(kind) and not hasattr(kind, "__setstate__")
        if is_plain and hasattr(value, "__dict__") and not hasattr(kind, "__slots__"):
            if _REBUILT not in self.statements:
                self.statements.append(_REBUILT)
            return f"_rebuilt({write(kind)}, {write(vars(value))})"
        raise NoSource(f"it holds or refers to a {kind.__name__} that was made beforehand")

    def _call(self, function: object, /, *arguments: object, **keywords: object) -> str:
        parts = [self._expression(argument) for argument in arguments]
        parts += [f"{name}={self._expression(value)}" for name, value in keywords.items()]
        return f"{self._expression(function)}({', '.join(parts)})"


def _is_definition(value: object) -> bool:
    return isinstance(value, type) or isinstance(inspect.unwrap(value), FunctionType)  # type: ignore[arg-type]


def _functions(value: Any) -> list[FunctionType]:
    """Return a function without its decorators, or the methods that a class's own text defines."""
    if not isinstance(value, type):
        return [inspect.unwrap(value)]
    members = (_plain(member) for member in vars(value).values())
    functions = (member for member in members if isinstance(member, FunctionType))
    return [f for f in functions if f.__code__.co_qualname.startswith(f"{value.__qualname__}.")]


def _plain(member: Any) -> Any:
    function: Any = member.fget if isinstance(member, property) else member
    return inspect.unwrap(function)


def _definition(value: Any) -> str:
    """Return the text of a class or function. `inspect` cannot find a class in a notebook."""
    code = next((function.__code__ for function in _functions(value)), None)
    if code:
        files = [code.co_filename]
    else:  # A class without methods is in its script, or else in the latest cell that has it.
        script = getattr(sys.modules.get(value.__module__), "__file__", None)
        cells = [name for name, entry in linecache.cache.items() if entry[1:2] == (None,)]
        files = [script] if script else cells[::-1]
    for file in files:
        linecache.checkcache(file)
        lines = linecache.getlines(file)
        for node in reversed(_named_nodes("".join(lines), value.__name__)):
            first = min(each.lineno for each in (node, *node.decorator_list))
            if not code or first <= code.co_firstlineno <= (node.end_lineno or 0):
                text = "".join(lines[first - 1 : node.end_lineno]).rstrip()
                return ast.unparse(node) if node.col_offset else text
    what = "it uses a lambda" if value.__name__ == "<lambda>" else ""
    raise NoSource(what or f"Python has not kept the source of {value.__name__}")


def _named_nodes(text: str, name: str) -> list[ast.ClassDef | ast.FunctionDef]:
    try:
        nodes = ast.walk(ast.parse(text))
    except SyntaxError:
        return []
    kinds = ast.ClassDef, ast.FunctionDef
    return [node for node in nodes if isinstance(node, kinds) and node.name == name]


def _scope(value: Any) -> dict[str, Any]:
    """Return the variables that a definition can see."""
    scope = dict(getattr(sys.modules.get(value.__module__), "__dict__", {}))
    functions = _functions(value)
    for function in functions:
        scope |= function.__globals__
    scope |= {base.__name__: base for base in getattr(value, "__bases__", ())}
    for function in functions:
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        scope |= {name: cell.cell_contents for name, cell in cells}
    return {name: each for name, each in scope.items() if not name.startswith("__")}


def _global_names(text: str) -> set[str]:
    names, tables = set(), [symtable.symtable(text, "<model>", "exec")]
    while tables:
        table = tables.pop()
        names |= {symbol.get_name() for symbol in table.get_symbols() if symbol.is_global()}
        tables += table.get_children()
    return names


def _verify(source: str, definitions: dict[str, Any]) -> None:
    """Refuse a source that defines something else, as when a variable in a default has changed."""
    copy = ModuleType("_sensorbench_inline_check")
    sys.modules[copy.__name__] = copy  # where `dataclass` looks for it
    try:
        exec(compile(source, "<model>", "exec", dont_inherit=True), vars(copy))
    except Exception as error:
        raise NoSource(f"its source does not run alone ({error})") from error
    finally:
        del sys.modules[copy.__name__]
    for name, original in definitions.items():
        if _facts(vars(copy)[name]) != _facts(original):
            raise NoSource(
                f"{name}, or a variable in its defaults, has changed since it was defined"
            )


def _facts(value: Any) -> object:
    """Return what two definitions must share to be the same, wherever each was made."""
    value = _plain(value)
    if isinstance(value, CodeType):
        return {*value.co_names, *value.co_freevars}, [_facts(each) for each in value.co_consts]
    if isinstance(value, FunctionType):
        return _facts(value.__code__), _text(value.__defaults__), _text(value.__kwdefaults__)
    if isinstance(value, type) and not import_path(value):
        members = vars(value).items()
        own = (each for each in members if each[0] == "__init__" or not each[0].startswith("__"))
        return {name: _facts(member) for name, member in own}
    return sorted(map(_text, value)) if isinstance(value, frozenset) else _text(value)


def _text(value: object) -> str:
    """Return the `repr` without addresses, and without the modules and functions around names."""
    return re.sub(r" at 0x\w+|(?:[A-Za-z_]\w*\.|<locals>\.)+", "", repr(value))
