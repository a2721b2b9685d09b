"""Finds and reads a settings file, and lets what the user typed win over it."""

import os
from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from profrepair.core import paths
from profrepair.core.errors import ArgumentTypeError, ProfrepairError, cause_of
from profrepair.core.findings import Severity, Viewer
from profrepair.engine.config.options import Options, PathOptions
from profrepair.engine.config.patterns import Exclusions, Patterns
from profrepair.engine.config.thresholds import CompareOptions, PathThresholds, Thresholds
from profrepair.formats.textio.lines import whole_file

if TYPE_CHECKING:
    from profrepair.engine.config.settings_model import PathSettings, Settings

_OWN_FILE = "profrepair.toml"
_SHARED_FILE = "pyproject.toml"


def strings(given: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> tuple[str, ...]:
    """One string or path, or several."""
    try:
        return tuple(os.fspath(each) for each in ([given] if isinstance(given, str | os.PathLike) else given))
    except TypeError:
        raise ArgumentTypeError(f"a string or a path, or a list of them, is needed here, not {given!r}") from None


def _choice_of(kind: type[StrEnum]) -> Callable[[str], StrEnum]:
    def convert(value: str) -> StrEnum:
        try:
            return kind(value)
        except ValueError as error:
            raise ProfrepairError(str(error)) from None

    return convert


_ARGUMENTS: dict[str, Callable[[Any], Any]] = {
    "select": lambda names: frozenset(strings(names)),
    "ignore": lambda names: frozenset(strings(names)),
    "fail_on": _choice_of(Severity),
    "viewer": _choice_of(Viewer),
    "source": lambda folders: strings(folders or ()),
    "exclude": strings,
    "expect_ranks": lambda count: count,
    "expect_gpu": bool,
    "expect_format": lambda names: tuple(dict.fromkeys(strings(names))),
    "kernel_warning_ratio": lambda ratio: ratio,
    "kernel_error_ratio": lambda ratio: ratio,
}
"""How an argument or a setting becomes the field of `Options` that has its name."""


def find_settings() -> str | None:
    """The nearest settings file, from the working folder up to the top of its repository."""
    for folder in paths.lineage(os.getcwd()):
        own, shared = (os.path.relpath(os.path.join(folder, name)) for name in (_OWN_FILE, _SHARED_FILE))
        if os.path.lexists(own):
            return own
        # Another project's file need not even be valid.
        if os.path.isfile(shared) and os.access(shared, os.R_OK):
            content = _content_of(shared)
            if b"profrepair" in content and _table_in(content, shared) is not None:
                return shared
        if os.path.lexists(os.path.join(folder, ".git")):
            break
    return None


def options_from(arguments: Mapping[str, Any], settings_path: str | None) -> Options:
    """`arguments` are a command's flags or a function's arguments, by the names of the fields of `Options`.

    Others are ignored. What is None or empty is left to the settings.
    """
    given = {name: as_type(arguments[name]) for name, as_type in _ARGUMENTS.items() if arguments.get(name) is not None}
    given = {name: value for name, value in given.items() if not isinstance(value, Sized) or len(value)}
    exclude = given.pop("exclude", None)
    patterns = (Patterns(exclude),) if exclude else ()
    nsys = None if arguments.get("nsys") is None else os.fspath(arguments["nsys"])
    options = Options(jobs=arguments["jobs"], nsys=nsys, **given, exclusions=Exclusions(patterns))
    if settings_path is None:
        return options
    settings, folder = _read(settings_path), paths.parent(settings_path)
    stored = {name: as_type(value) for name, as_type in _ARGUMENTS.items() if (value := getattr(settings, name, None))}
    stored.pop("exclude", None)
    stored["source"] = tuple(paths.join(folder, each) for each in settings.source)
    given["ignore"] = options.ignore | (frozenset(settings.ignore) - options.select)
    return replace(
        options,
        **(stored | given),
        exclusions=Exclusions((*patterns, Patterns(settings.exclude, folder))),
        by_path=tuple(_path_options(each, folder, given) for each in settings.by_path),
    )


def _path_options(settings: "PathSettings", folder: str, given: Mapping[str, Any]) -> PathOptions:
    return PathOptions(
        paths=Patterns(settings.paths, folder),
        select=None if "select" in given or settings.select is None else frozenset(settings.select),
        ignore=frozenset(settings.ignore).difference(given.get("select", ())),
        expect_ranks=None if "expect_ranks" in given else settings.expect_ranks,
        expect_gpu=None if "expect_gpu" in given else settings.expect_gpu,
    )


def compare_options_from(arguments: Mapping[str, Any], settings_path: str | None) -> CompareOptions:
    """As `options_from`, for what only `compare` takes."""
    given = {name: arguments[name] for name in ("max_slowdown", "min_change") if arguments[name] is not None}
    thresholds = Thresholds(**given, ignore_names=strings(arguments["ignore_names"] or ()))
    options = CompareOptions(thresholds=thresholds, metric=arguments["metric"], scaling=arguments["scaling"])
    if settings_path is None:
        return options
    settings, folder = _read(settings_path), paths.parent(settings_path)
    stored = {"max_slowdown": settings.max_slowdown, "min_change": settings.min_change}
    by_path = (
        PathThresholds(
            paths=Patterns(each.paths, folder),
            max_slowdown=None if "max_slowdown" in given else each.max_slowdown,
            min_change=None if "min_change" in given else each.min_change,
            ignore_names=tuple(each.ignore_names),
        )
        for each in settings.by_path
    )
    thresholds = Thresholds(**(stored | given), ignore_names=(*settings.ignore_names, *thresholds.ignore_names))
    return replace(options, thresholds=thresholds, by_path=tuple(by_path))


def _read(path: str) -> "Settings":
    from profrepair.engine.config.settings_model import validated

    table = _table_in(_content_of(path), path)
    if table is None:
        raise ProfrepairError(f"{path}: it has no table [tool.profrepair]")
    return validated(table, path)


def _content_of(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return whole_file(file)
    except OSError as error:
        raise ProfrepairError(f"{path}: {cause_of(error)}") from None
    except ProfrepairError as error:
        raise ProfrepairError(f"{path}: {error}") from None


def _table_in(content: bytes, path: str) -> Any:
    import tomllib

    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ProfrepairError(f"{path}: it is not UTF-8, as TOML must be") from None
    except (ValueError, RecursionError) as error:
        raise ProfrepairError(f"{path}: it is not valid TOML: {error}") from None
    if paths.base_name(path) != _SHARED_FILE:
        return document
    tools = document.get("tool")
    return tools.get("profrepair") if isinstance(tools, dict) else None
