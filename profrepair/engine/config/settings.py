"""Finds and reads a settings file, and lets what the user typed win over it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Severity, Viewer
from profrepair.engine.config.options import Options, PathOptions
from profrepair.engine.config.patterns import Exclusions, Patterns
from profrepair.engine.input.discovery import cause_of
from profrepair.formats.textio.lines import whole_file

if TYPE_CHECKING:
    from profrepair.engine.config.settings_model import PathSettings, Settings

_OWN_FILE = "profrepair.toml"
_SHARED_FILE = "pyproject.toml"


@dataclass(frozen=True, kw_only=True)
class Choices:
    """Flags or arguments. What is None or empty is left to the settings."""

    select: Sequence[str] = ()
    ignore: Sequence[str] = ()
    fail_on: Severity | None = None
    viewer: Viewer | None = None
    source: Sequence[str] = ()
    exclude: Sequence[str] = ()
    expect_ranks: int | None = None
    expect_gpu: bool | None = None
    expect_format: Sequence[str] = ()
    jobs: int | None = None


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


def options_from(choices: Choices, settings_path: str | None) -> Options:
    options = Options(
        select=frozenset(choices.select),
        ignore=frozenset(choices.ignore),
        fail_on=choices.fail_on or Severity.ERROR,
        viewer=choices.viewer,
        source_folders=tuple(choices.source),
        exclusions=Exclusions((Patterns(choices.exclude),) if choices.exclude else ()),
        expect_ranks=choices.expect_ranks,
        expect_gpu=bool(choices.expect_gpu),
        expect_formats=tuple(dict.fromkeys(choices.expect_format)),
        jobs=choices.jobs,
    )
    if settings_path is None:
        return options
    settings, folder = _read(settings_path), paths.parent(settings_path)
    return replace(
        options,
        select=options.select or frozenset(settings.select),
        ignore=options.ignore | (frozenset(settings.ignore) - options.select),
        fail_on=choices.fail_on or settings.fail_on,
        viewer=options.viewer or settings.viewer,
        source_folders=options.source_folders or tuple(paths.join(folder, each) for each in settings.source),
        exclusions=Exclusions((*options.exclusions.patterns, Patterns(settings.exclude, folder))),
        expect_ranks=options.expect_ranks or settings.expect_ranks,
        expect_gpu=settings.expect_gpu if choices.expect_gpu is None else choices.expect_gpu,
        expect_formats=options.expect_formats or tuple(dict.fromkeys(settings.expect_format)),
        by_path=tuple(_path_options(each, folder, choices) for each in settings.by_path),
    )


def _path_options(settings: "PathSettings", folder: str, choices: Choices) -> PathOptions:
    return PathOptions(
        paths=Patterns(settings.paths, folder),
        select=None if choices.select or settings.select is None else frozenset(settings.select),
        ignore=frozenset(settings.ignore).difference(choices.select),
        expect_ranks=settings.expect_ranks if choices.expect_ranks is None else None,
        expect_gpu=settings.expect_gpu if choices.expect_gpu is None else None,
    )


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
