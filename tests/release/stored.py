"""The files that a release left, and how its answers are held against today's.

Each release has a folder, written by make.py. Its workspace's files are part of stored versions, so never edit them.
"""

import json
import lzma
import math
import shutil
import urllib.request
from pathlib import Path

HERE = Path(__file__).parent
STORE = ".evalsite/evalsite.sqlite3"
# Stands for a value that is not held. Its key is.
ANY = "<any>"
SENTENCES = {"advice", "error", "explanation", "notes", "passes_when", "reason", "summary", "warnings", "withheld"}
USERS_DATA = {"input", "output", "reference", "meta", "facts", "declaration", "definition"}


class Release:
    def __init__(self, name):
        self.path = HERE / name

    def __str__(self):
        return f"release{self.path.name}"

    def read(self, name):
        return lzma.decompress((self.path / f"{name}.xz").read_bytes())

    def write(self, name, content):
        (self.path / f"{name}.xz").write_bytes(lzma.compress(content))

    def answers(self):
        return json.loads(self.read("answers.json"))

    def surface(self):
        return json.loads((self.path / "surface.json").read_text())

    def copy_files(self, cli):
        shutil.copytree(self.path / "workspace", cli.path, dirs_exist_ok=True)
        return cli

    def copy_with_store(self, cli):
        self.copy_files(cli).write(STORE, self.read("store.sqlite3"))
        return cli

    def resumed(self, cli, paused):
        """The paused evaluation, once it has gone on to its end."""
        self.copy_with_store(cli)("resume", paused)
        return cli.json("show", paused, "--group-by", "meta.category")

    def imported(self, cli):
        """The bundle's evaluation, in a workspace that has nothing else."""
        cli("baseline", cli.write("evaluation.bundle", self.read("evaluation.bundle")), code=0)
        return cli.json("show", 1, "--group-by", "meta.category")


RELEASES = [Release(file.parent.name) for file in sorted(HERE.glob("*/surface.json"))]


def fetch(stack, address, body=None, kind="application/json"):
    """The body at any address of the site, which must answer 200."""
    headers = {"Authorization": f"Bearer {stack.token}", "Content-Type": kind}
    request = urllib.request.Request(stack.url + address, body, headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
        assert response.status == 200, f"{address} answers {response.status}"
        return response.read()


def held(value, free=(), under=None):
    """An answer without its sentences or the values of the keys in `free`, and with its groups in no order."""
    if under in USERS_DATA:
        return value
    if isinstance(value, list):
        return [held(each, free, under) for each in value]
    if not isinstance(value, dict):
        return value
    if isinstance(groups := value.get("groups"), list):
        value = value | {"groups": {json.dumps(group["value"]): group for group in groups}}
    free_here = {*SENTENCES, *free, *{"checks": ["text"], "not_compared": value}.get(under, ())}
    return {key: ANY if key in free_here else held(each, free, key) for key, each in value.items()}


def lost(then, now, at=""):
    """A line for each key or value of `then` that `now` lacks. `now` may have more keys."""
    if then == ANY:
        return []
    if isinstance(then, dict) and isinstance(now, dict):
        gone = [f"{at}.{key} is gone" for key in then if key not in now]
        return gone + [line for key in then if key in now for line in lost(then[key], now[key], f"{at}.{key}")]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [line for index, each in enumerate(then) for line in lost(each, now[index], f"{at}.{index}")]
    if {type(then), type(now)} <= {int, float}:
        same = math.isclose(then, now, rel_tol=1e-9, abs_tol=1e-15)
    else:
        same = type(then) is type(now) and then == now
    return [] if same else [f"{at} was {then!r}, and is {now!r}"]
