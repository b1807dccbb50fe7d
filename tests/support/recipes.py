"""Following a page of the manual: its files are written, its commands are run, and what it shows must be printed."""

import re
import shlex
from functools import partial

from tests.support.paths import ROOT

DOCS = ROOT / "docs"
BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?```(\w*)\n(.*?)```", re.DOTALL)


def files_in(page):
    return {file: text for file, _, text in BLOCK.findall((DOCS / page).read_text()) if file}


def follow(page, command):
    """A block is a file if its name and a colon stand before it. A command that fails ends in `# exits 1`."""
    printed = None
    for file, language, text in BLOCK.findall((DOCS / page).read_text()):
        if file:
            command.write(file, text)
        for line in text.splitlines() if language == "console" else ():
            if line.startswith("$ "):
                _, program, *words = shlex.split(line, comments=True)
                run = command if program == "evalsite" else partial(command.tool, program)
                printed = run(*words, code=int(line.endswith("# exits 1"))).stdout
            else:
                assert line in printed
    assert printed is not None
