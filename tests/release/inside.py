"""Prints the part of the surface that is seen from inside Python. Run by the interpreter of the release to describe.

It is given commands on stdin, and runs them in this one process, which is much quicker than starting each.
"""

import dataclasses
import importlib
import inspect
import json
import re
import sys

import click
from click.testing import CliRunner
from django.apps import apps
from django.urls import get_resolver

from evalsite.cli import cli

# evalsite.client names its own in __all__. Importing evalsite.wsgi sets Django up.
PUBLIC = {
    "evalsite.wsgi": ["application"],
    "evalsite.client": [],
    "evalsite.optimizing": ["metric", "examples", "OptimizingError"],
    "evalsite.settings": ["DATABASES", "INSTALLED_APPS", "MIDDLEWARE", "ROOT_URLCONF"],
    "evalsite.celery": [],
}


def python_names():
    for path, names in PUBLIC.items():
        module = importlib.import_module(path)
        names = [name for name in [*names, *getattr(module, "__all__", [])] if hasattr(module, name)]
        yield f"python {path}", names
        for name in names:
            yield from described(f"python {path}.{name}", getattr(module, name))
    score = importlib.import_module("evalsite.optimizing").metric("priority@v1")
    yield "python evalsite.optimizing.metric()()", parameters(score)
    error = importlib.import_module("evalsite.client").ClientError("")
    yield "python evalsite.client.ClientError().*", [name for name in dir(error) if name in ("status", "field")]


def described(subject, thing):
    if inspect.isfunction(thing):
        yield f"{subject}()", parameters(thing)
    elif inspect.isclass(thing) and issubclass(thing, Exception):
        yield subject, ["is an exception"]
    elif inspect.isclass(thing):
        members = [name for name in dir(thing) if not name.startswith("_") and name != "from_json"]
        if dataclasses.is_dataclass(thing):
            # Results are only read, so the order of their fields is free.
            yield subject, members + [field.name for field in dataclasses.fields(thing)]
        else:
            yield subject, members
            yield f"{subject}()", parameters(thing)
        for name in members:
            yield from described(f"{subject}.{name}", getattr(thing, name))


def parameters(function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield "*" if each.kind is each.VAR_POSITIONAL else "**"
            continue
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{each.name} at {place}"
        if each.kind is not each.POSITIONAL_ONLY:
            yield f"{each.name} by name"
        yield f"{each.name} required" if each.default is each.empty else f"{each.name} = {each.default!r}"


def options(command):
    context = click.Context(command)
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.get_params(context):
        names = [f"argument {arguments.index(each) + 1}"] if each in arguments else each.opts + each.secondary_opts
        default = each.get_default(context)
        for name in names:
            yield name
            yield f"{name} required" if each.required else f"{name} optional"
            if isinstance(each, click.Option):
                yield f"{name} is a flag" if each.is_flag else f"{name} takes a value"
            if each.multiple or each.nargs == -1:
                yield f"{name} repeats"
            # Click's versions differ in how they say that there is no default.
            if isinstance(default, str | int | float) and default is not False:
                yield f"{name} = {default!r}"
            yield from (f"{name} takes {choice}" for choice in getattr(each.type, "choices", ()))


def addresses(patterns, prefix="/"):
    for each in patterns:
        address = prefix + re.sub(r"<[^>]+>", "{}", str(each.pattern))
        yield from addresses(each.url_patterns, address) if hasattr(each, "url_patterns") else [address]


def printed(arguments):
    done = CliRunner().invoke(cli, [*arguments, "--json"], catch_exceptions=False)
    assert done.exit_code in (0, 1), f"{arguments}: {done.output}"
    return json.loads(done.stdout)


def main():
    surface = {subject: list(facts) for subject, facts in python_names()}
    surface["command"] = list(options(cli))
    context = click.Context(cli)
    for name in cli.list_commands(context):
        surface[f"command {name}"] = list(options(cli.get_command(context, name)))
    surface["pages"] = list(addresses(get_resolver().url_patterns))
    surface["apps"] = [app.label for app in apps.get_app_configs()]
    surface["tables"] = [model._meta.db_table for model in apps.get_models()]
    print(json.dumps({"surface": surface, "printed": [printed(arguments) for arguments in json.load(sys.stdin)]}))


if __name__ == "__main__":
    main()
