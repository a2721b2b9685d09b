"""Lists everything that a program can rely on, a line for each fact: `python -m tests.compatibility.surface`."""

import dataclasses
import enum
import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import pydantic
import typer

import profrepair
import profrepair.model
from profrepair.cli.app import app

ROOT = Path(profrepair.__file__).parent.parent


def _parameters(owner, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        place = "" if each.kind is each.KEYWORD_ONLY else f" at {position}"
        yield f"{owner} takes {each.name}{place}"
        if each.default is each.empty:
            yield f"required: {owner} {each.name}"
        elif isinstance(each.default, bool | int | str | tuple | None) and each.name != "schema_version":
            yield f"{owner} has the default {each.name}={each.default!r}"


def _class(name, kind):
    if issubclass(kind, enum.Enum):
        yield from (f"{name}.{member.name} is {member.value}" for member in kind)
    elif issubclass(kind, BaseException):
        yield f"{name} is a {next(base.__name__ for base in kind.__mro__ if base.__module__ == 'builtins')}"
    elif issubclass(kind, pydantic.BaseModel):
        yield from (f"{name} has {field}" for field in kind.model_fields)
        yield from (f"required: {name} {field}" for field, info in kind.model_fields.items() if info.is_required())
    elif dataclasses.is_dataclass(kind):
        yield from _parameters(name, kind)
    for own in (base for base in kind.__mro__ if base.__module__.startswith("profrepair")):
        members = {key: value for key, value in vars(own).items() if not key.startswith(("_", "model_"))}
        yield from (f"{name} has {key}" for key, value in members.items() if isinstance(value, property))
        for key, value in members.items():
            yield from _parameters(f"{name}.{key}", value) if inspect.isfunction(value) else ()


def _python():
    for module in (profrepair, profrepair.model):
        for key in module.__all__:
            name, value = f"{module.__name__}.{key}", getattr(module, key)
            yield f"{name} exists"
            if inspect.isclass(value):
                yield from _class(name, value)
            elif callable(value):
                yield from _parameters(name, value)


def _commands():
    for name, command in typer.main.get_command(app).commands.items():
        for parameter in command.params:
            flags = [flag for flag in (*parameter.opts, *parameter.secondary_opts) if flag.startswith("-")]
            yield from (f"command {name} has {flag}" for flag in flags)
            yield from (f"command {name} {flags[0]} takes {each}" for each in getattr(parameter.type, "choices", ()))
            if "--defect" in flags:
                # It takes lists with commas, so its help names the choices.
                choices = re.findall(r"^([a-z-]+): ", parameter.help, re.MULTILINE)
                yield from (f"command {name} --defect takes {each}" for each in choices)
            if parameter.required:
                yield f"required: command {name} {flags[0] if flags else 'argument'}"


def _json():
    for file in sorted((ROOT / "schemas").glob("*.json")):
        schema = json.loads(file.read_text())
        for name, definition in {"top level": schema, **schema.get("$defs", {})}.items():
            yield from (f"{file.name}: {name} has {field}" for field in definition.get("properties", ()))
    settings = json.loads((ROOT / "schemas" / "settings.schema.json").read_text())["properties"]
    yield from (f"format {name}" for name in settings["expect-format"]["items"]["enum"])


def _rules():
    page = subprocess.run([sys.executable, "-m", "profrepair", "rules"], capture_output=True, text=True, cwd=ROOT)
    names = json.loads((ROOT / "schemas" / "settings.schema.json").read_text())["properties"]["select"]["items"]["enum"]
    yield from (f"rule {name}" for name in names if name in page.stdout.split())


def surface():
    return {*_python(), *_commands(), *_json(), *_rules()}


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
