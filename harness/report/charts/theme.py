"""The colours of the pages and charts.

A chart's elements carry their light colours as attributes, so a figure that is copied or saved
needs no style sheet. On a page, `STYLE` overrides them with variables that follow dark mode.
"""

# Blue and orange stay apart without colour vision, and no chart relies on colour alone.
COLOURS = {  # light, dark
    "page": ("#f5f6f8", "#0f1218"),
    "card": ("#ffffff", "#181d26"),
    "ink": ("#181d26", "#e8ebf0"),
    "muted": ("#596373", "#9ca6b6"),
    "rule": ("#dfe3e9", "#2e3644"),
    "accent": ("#1b5fc1", "#7db2ff"),
    "tint": ("#e8f0fc", "#1b2b45"),
    "heat": ("#5b9bf0", "#2a63b8"),
    "warn": ("#a34700", "#ffb066"),
    "warn-tint": ("#fdeedd", "#3a2813"),
    "event": ("#fdeccb", "#3d311c"),
    "fit": ("#17693f", "#6fd39b"),
    "fit-tint": ("#e2f4e9", "#15301f"),
}
FONT = "-apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"

_KINDS = {
    "paper": {"fill": "card"},
    "ink": {"fill": "ink"},
    "muted": {"fill": "muted"},
    "end": {"text-anchor": "end"},
    "middle": {"text-anchor": "middle"},
    "bold": {"font-weight": "600"},
    "number": {"fill": "card", "font-size": "11", "font-weight": "700"},
    "grid": {"stroke": "rule", "fill": "none"},
    "axis": {"stroke": "muted", "fill": "none"},
    "threshold": {"stroke": "ink", "stroke-dasharray": "5 3", "fill": "none"},
    "score": {
        "fill": "accent",
        "fill-opacity": ".3",
        "stroke": "accent",
        "stroke-linejoin": "round",
    },
    "reading": {
        "stroke": "accent",
        "stroke-width": "1.5",
        "stroke-linejoin": "round",
        "stroke-linecap": "round",
        "fill": "none",
    },
    "expected": {"fill": "muted", "fill-opacity": ".15", "stroke": "muted", "stroke-opacity": ".3"},
    "range": {"stroke": "accent", "stroke-width": "5", "stroke-linecap": "round", "opacity": ".35"},
    "clique": {"stroke": "accent", "stroke-width": "4", "stroke-linecap": "round"},
    "event": {"fill": "event"},
    "marked": {"fill": "tint"},
    "good": {"fill": "accent"},
    "bad": {"fill": "warn"},
    "other": {"fill": "muted"},
    "faint": {"fill": "muted", "opacity": ".45"},
    "heat": {"fill": "heat"},
}
PAINT = {
    kind: {key: COLOURS[value][0] if value in COLOURS else value for key, value in paint.items()}
    for kind, paint in _KINDS.items()
}
"""The attributes that an element of each class gets."""


def _variables(mode: int) -> str:
    return "".join(f"--{name}:{colours[mode]};" for name, colours in COLOURS.items())


STYLE = (
    f":root{{color-scheme:light dark;--font:{FONT};{_variables(0)}}}\n"
    f"@media screen and (prefers-color-scheme:dark){{:root{{{_variables(1)}}}}}\n"
    "@media print{:root{color-scheme:light}}\n"
) + "".join(
    f".chart .{kind}{{{key}:var(--{value})}}\n"
    for kind, paint in _KINDS.items()
    for key, value in paint.items()
    if value in COLOURS
)
