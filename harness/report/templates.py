"""Filling a template to a page that is one file, and lets no script run but its own."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sensorbench.harness.text import printable


def render(name: str, script: str, style: str, **values: object) -> str:
    """Fill `<name>.jinja`. `<name>.js` and `<name>.css` follow the given script and style."""

    def read(path: str) -> str:
        return files(__package__).joinpath(path).read_text("utf-8")

    script += read(f"{name}.js")
    templates = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.globals |= values | {
        "style": Markup(style + read("frame.css") + read(f"{name}.css")),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return printable(templates.get_template(f"{name}.jinja").render())
