"""Which files of a folder train, validate and test."""

from dataclasses import dataclass
from pathlib import Path

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.media import front_end_of
from sensorbench.datasets.own.settings import Settings
from sensorbench.datasets.reading.formats import FORMAT_NAMES, format_of, is_table
from sensorbench.datasets.reading.names import listed, natural, plain, tokens

_PARTS = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "val"),
    "test": ("test", "testing"),
}
PART_WORDS = tuple(word for words in _PARTS.values() for word in words)


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    """The path from the dataset's folder."""
    part: str
    folder: str | None = None
    """The subfolder of `train/` or `test/` that it is in, which may be its class."""
    above: str = ""
    """Where `train` is given several places: the folder that `name` starts from."""

    @property
    def is_ts(self) -> bool:
        return self.path.suffix.lower() == ".ts"


def find_files(root: Path, settings: Settings) -> tuple[list[File], list[str]]:
    """Return the data files, training files first, and a note on the others.

    Where nothing is named for training, all files train, to be split later.
    """
    if root.is_file():
        return [File(root, root.name, "train")], []
    entries = _entries(root)
    places = {part: _places(root, part, settings, entries) for part in _PARTS}
    is_nested = False
    if not any(places.values()) and not settings.split and not settings.test_groups:
        nested = {part: _named_within(root, part) for part in _PARTS}
        if is_nested := bool(nested["train"] and nested["test"]):
            places = nested
    if not places["train"]:
        if places["test"] and not settings.test:
            raise DataError(f"{root}: has no training data; put it in train/, or set `train`")
        places["train"] = [root]
    taken = {(root / settings.periods).resolve()} if settings.periods else set()
    # Beside tables, a picture or a video only illustrates them.
    training = [path for place in places["train"] for path in _walk(place)]
    if settings.train and not settings.split and not settings.test_groups:
        _spare_test_files(root, training, places, settings)
    training = [path for path in training if path.resolve() not in taken]
    is_data = next(
        (test for test in (_holds_rows, front_end_of) if any(map(test, training))), is_table
    )
    files: list[File] = []
    # What tests never trains, even where the training pattern matches it too.
    for part in reversed(_PARTS):
        held = [
            (path, place)
            for place in places[part]
            for path in _walk(place)
            if path.resolve() not in taken
        ]
        data = [(path, place) for path, place in held if is_data(path)]
        data = data or [(path, place) for path, place in held if is_table(path)]
        found = [
            File(path, _name(path, root), part, _subfolder(path, root if is_nested else place))
            for path, place in data
        ]
        if places[part] and not found and (part == "train" or getattr(settings, part)):
            raise DataError(
                f"{places[part][0]}: has no data files for `{part}`; "
                f"add tables ({FORMAT_NAMES}), or .ts, image, WAV or video files"
            )
        taken.update(file.path.resolve() for file in found)
        files[:0] = {file.path: file for file in found}.values()
    others = [
        _name(path, root)
        for path in _walk(root)
        if path.resolve() not in taken and path.suffix.lower() not in (".yaml", ".yml", ".md")
    ]
    return files, [f"not read: {listed(others)}"] if others else []


def _holds_rows(path: Path) -> bool:
    """Tell the files that are data for certain. A `.json` beside them only describes them."""
    kind = format_of(path)
    return not kind.may_be_sidecar if kind else path.suffix.lower() == ".ts"


def _named_within(root: Path, part: str) -> list[Path]:
    """Return the files at any depth that their own name, or a folder's, gives to a part."""
    return [path for path in _walk(root) if _part_by_name(path, root) == part]


def _part_by_name(path: Path, root: Path) -> str | None:
    folders = {_folder_name(Path(name)) for name in Path(_name(path, root)).parts[:-1]}
    words = set(tokens(path.name.partition(".")[0]))
    found = ([part for part in _PARTS if names & set(_PARTS[part])] for names in (folders, words))
    return next((parts[0] for parts in found if parts), None)


def _spare_test_files(
    root: Path, training: list[Path], places: dict[str, list[Path]], settings: Settings
) -> None:
    """Keep the files that are named for another part from a training pattern that fits them."""
    parts = {path: _part_by_name(path, root) for path in training if path.is_relative_to(root)}
    named = {root / pattern for pattern in settings.train}
    if any(part in (None, "train") and _holds_rows(path) for path, part in parts.items()):
        for path, part in parts.items():
            if part and part != "train" and path not in named and not getattr(settings, part):
                places[part].append(path)


def _folder_name(path: Path) -> str:
    """Return `train` for `Train` and for `split=train`."""
    return plain(path.name.rpartition("=")[2])


def _places(root: Path, part: str, settings: Settings, entries: list[Path]) -> list[Path]:
    """Return the files and folders that the settings, or else their names, give to a part."""
    places: list[Path] = []
    for pattern in getattr(settings, part):
        path = root / Path(pattern.replace("\\", "/")).expanduser()
        base = Path(path.anchor) if path.is_absolute() else Path()
        found = [path] if path.exists() else base.glob(str(path.relative_to(base)))
        if not (found := sorted(filter(_visible, found), key=natural)):
            raise DataError(f"{root}: has no {pattern!r}, which `{part}` names; correct the path")
        places += found
    if places:
        return places
    folders = [path for path in entries if path.is_dir() and _folder_name(path) in _PARTS[part]]
    if folders or settings.train or any(_is_part_folder(path) for path in entries):
        return folders
    if settings.split or settings.test_groups:
        return []
    named = (path for path in entries if set(tokens(path.stem)) & set(_PARTS[part]))
    return [path for path in named if path.is_dir() or is_table(path) or path.suffix == ".ts"]


def _is_part_folder(path: Path) -> bool:
    return path.is_dir() and any(_folder_name(path) in names for names in _PARTS.values())


def _visible(path: Path) -> bool:
    """Leave out what editors and archivers put beside the data."""
    hidden = path.name.startswith((".", "~$", "__MACOSX"))
    return not hidden and not plain(path.stem).startswith(("readme", "license", "licence"))


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(filter(_visible, folder.iterdir()), key=natural)
    except OSError as error:
        raise DataError(f"{folder}: cannot be read ({error.strerror})") from error


def _walk(place: Path) -> list[Path]:
    if not place.is_dir() or is_table(place):
        return [place]
    # A link back to a folder above would lead round in circles.
    entries = (
        path for path in _entries(place) if not place.resolve().is_relative_to(path.resolve())
    )
    return [path for entry in entries for path in _walk(entry)]


def _name(path: Path, root: Path) -> str:
    if path == root:
        return root.resolve().name
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def _subfolder(path: Path, place: Path) -> str | None:
    parts = path.relative_to(place).parts
    return parts[0] if len(parts) > 1 else None
