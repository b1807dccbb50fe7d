"""Following a page of the manual: its files are written, its commands are run, and what it shows must be printed."""

import re
import shlex
from functools import partial

from tests.support.paths import ROOT

DOCS = ROOT / "docs"
BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?```(\w*)\n(.*?)```", re.DOTALL)


def files_in(page):
    return {file: text for file, _, text in BLOCK.findall((DOCS / page).read_text()) if file}


def follow(page, command, swap=("", "")):
    """A block is a file if its name and a colon stand before it. A command that fails ends in `# exits 1`.

    The lines under a command must be printed whole and in their order, with `…` for any text. Others may come between.
    `swap` is a text of the page, such as a server's address, and what takes its place.
    """
    printed = None
    for file, language, text in BLOCK.findall((DOCS / page).read_text().replace(*swap)):
        if file:
            command.write(file, text)
        for line in text.splitlines() if language == "console" else ():
            if line.startswith("$ "):
                _, program, *words = shlex.split(line, comments=True)
                run = command if program == "evalsite" else partial(command.tool, program)
                printed = run(*words, code=int(line.endswith("# exits 1"))).stdout
                unread = (" ".join(each.split()) for each in printed.splitlines())
            elif line:
                shown = ".*".join(map(re.escape, " ".join(line.split()).split("…")))
                assert any(re.fullmatch(shown, each) for each in unread), f"{line}\nis not in\n{printed}"
    assert printed is not None
