"""Filling a template to a page that is one file, and lets no script run but its own."""

import base64
import hashlib

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sensorbench.harness.text import package_text, printable


def render(name: str, script: str, style: str, **values: object) -> str:
    """Fill `<name>.jinja`. `<name>.js` and `<name>.css` follow the given script and style."""
    script += package_text(__package__, f"{name}.js")
    templates = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.globals |= values | {
        "style": Markup(style + package_text(__package__, "frame.css", f"{name}.css")),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return printable(templates.get_template(f"{name}.jinja").render())
