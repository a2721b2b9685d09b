"""What a settings file may hold. It imports pydantic, so it is imported only where there is such a file."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, WithJsonSchema
from pydantic_core import ErrorDetails

from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Severity, Viewer
from profrepair.core.text import listed
from profrepair.engine.config.patterns import Patterns
from profrepair.engine.config.rulebook import FORMAT_NAMES, RULES, format_named, rule_named, suggestion
from profrepair.engine.config.thresholds import DEFAULT_MAX_SLOWDOWN, DEFAULT_MIN_CHANGE

FORMAT_VERSION = 1


def _accepted_by(check: Callable[[str], object]) -> AfterValidator:
    def validate(text: str) -> str:
        try:
            check(text)
        except ProfrepairError as error:
            raise ValueError(str(error)) from None
        return text

    return AfterValidator(validate)


RuleName = Annotated[str, _accepted_by(rule_named), WithJsonSchema({"enum": sorted(RULES)})]
FormatName = Annotated[str, _accepted_by(format_named), WithJsonSchema({"enum": sorted(FORMAT_NAMES)})]
Pattern = Annotated[str, _accepted_by(lambda line: Patterns([line]))]
Ranks = Annotated[int, Field(ge=1)]
Percent = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        frozen=True,
        use_attribute_docstrings=True,
        alias_generator=lambda name: name.replace("_", "-"),
    )


class PathSettings(_Table):
    """Settings for some paths only."""

    paths: list[Pattern] = Field(min_length=1)
    """Patterns as in a .gitignore file that lies beside the settings."""
    select: list[RuleName] | None = None
    """Apply only these rules here. An empty list applies all."""
    ignore: list[RuleName] = Field(default_factory=list)
    """Leave these rules out here too."""
    expect_ranks: Ranks | None = None
    """How many ranks each run here must have."""
    expect_gpu: bool | None = None
    """Whether each job here must have GPU data."""
    max_slowdown: Percent | None = None
    """For compare: by how many percent a row may grow here."""
    min_change: Percent | None = None
    """For compare: the least growth that counts here, in percent of the baseline's total."""
    ignore_names: list[str] = Field(default_factory=list)
    """For compare: leave these routines and kernels out here too."""


class Settings(_Table):
    """The content of profrepair.toml, or of the table [tool.profrepair] in pyproject.toml."""

    format_version: Literal[1] = 1
    """The version of this file's format. A file without it has version 1."""
    select: list[RuleName] = Field(default_factory=list)
    """Apply only these rules. An empty list applies all."""
    ignore: list[RuleName] = Field(default_factory=list)
    """Leave these rules out."""
    fail_on: Severity = Field(Severity.ERROR, strict=False)
    """Exit 1 if a finding of this severity or higher is left."""
    viewer: Annotated[Viewer, Field(strict=False)] | None = Field(None, alias="for")
    """Treat this viewer's limits as errors."""
    source: list[str] = Field(default_factory=list)
    """Folders of the program's source, relative to this file."""
    exclude: list[Pattern] = Field(default_factory=list)
    """What a walk passes over: patterns as in a .gitignore file that lies beside the settings."""
    expect_ranks: Ranks | None = None
    """How many ranks each run must have."""
    expect_gpu: bool = False
    """Whether each job must have GPU data."""
    expect_format: list[FormatName] = Field(default_factory=list)
    """Formats that each folder and archive on the command line must hold."""
    kernel_warning_ratio: float = Field(2, gt=1)
    """Warn where one profile of a job gives a kernel this many times the time that another gives it."""
    kernel_error_ratio: float = Field(10, gt=1)
    """It is an error where a profile gives a kernel this many times the time that an ACC_TIME report gives it."""
    max_slowdown: Percent = DEFAULT_MAX_SLOWDOWN
    """For compare: by how many percent a row may grow."""
    min_change: Percent = DEFAULT_MIN_CHANGE
    """For compare: the least growth that counts, in percent of the baseline's total."""
    ignore_names: list[str] = Field(default_factory=list)
    """For compare: leave these routines and kernels out. In a name, * stands for any text."""
    by_path: list[PathSettings] = Field(default_factory=list)
    """Settings for some paths only. Where several tables match, a later one wins."""


def validated(table: Any, path: str) -> Settings:
    version = table.get("format-version") if isinstance(table, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ProfrepairError(f"{path}: its format-version is {version}, which needs a later profrepair")
    try:
        return Settings.model_validate(table)
    except ValidationError as error:
        faults = ". ".join(map(_described, error.errors())).replace("?. ", "? ")
        raise ProfrepairError(f"{path}: {faults}") from None


def _described(error: ErrorDetails) -> str:
    *outer, last = [part for part in error["loc"] if isinstance(part, str)] or ["tool.profrepair"]
    place = f"[[by-path]] number {int(error['loc'][1]) + 1}: " if outer else ""
    match error["type"]:
        case "extra_forbidden":
            keys = _keys(PathSettings if outer else Settings)
            hint = suggestion(last, keys) or f"there are {listed(keys, len(keys))}"
            if outer and last in _keys(Settings):
                hint = "it holds for all paths, so put it above the first [[by-path]]"
            elif last == "tool":
                hint = "[tool.profrepair] belongs in pyproject.toml, and this file needs no heading"
            return f"{place}there is no setting named {last!r}; {hint}"
        case "value_error":
            return f"{place}{last}: {error['ctx']['error']}"
        case "list_type" if last == "by-path":
            return "by-path must be a list of tables, each headed [[by-path]]"
        case "list_type":
            return f'{place}{last} must be a list, such as ["{error["input"]}"]'
        case "model_type":
            return f"{last} must be a table"
        case "missing":
            return f"{place}{last} is missing"
    return f"{place}{last}: {error['msg'][0].lower()}{error['msg'][1:]}, not {error['input']!r}"


def _keys(table: type[_Table]) -> list[str]:
    return [field.alias or name for name, field in table.model_fields.items()]
