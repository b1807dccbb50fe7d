"""Run as `python __main__.py REQUESTS REPLIES`, with two file descriptors that carry a JSON value per line.

The first request says what to load; the reply is {"error": ...} or {"forks": bool}. A process that does not fork then
answers each input with {"value" | "error" | "unavailable", "ms", ...}. One that does takes orders instead (forking.py).
Before the answer of a case that added to its file of steps comes a string: the text that it added.
"""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    # Under a name of its own, and off the path, this package can shadow none of the user's modules.
    package = types.ModuleType("_evalsite_host")
    package.__path__ = [os.path.dirname(os.path.realpath(__file__))]
    sys.modules[package.__name__] = package
    sys.path[:] = [folder for folder in sys.path if os.path.realpath(folder) != package.__path__[0]]
    requests, replies = map(int, sys.argv[1:])
    del sys.argv[1:]
    importlib.import_module("_evalsite_host.serving").main(requests, replies)
