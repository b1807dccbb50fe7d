"""Run a Python script in a forked process as if `python script.py` had started it. The supervisor imports this."""

from __future__ import annotations

import _signal
import atexit
import builtins
import ctypes
import gc
import os
import sys
import types
import warnings
from importlib.machinery import SourceFileLoader


def prepare(arguments: list[str], position: int, preload: list[str]) -> Script | None:
    """Compile `arguments[position]` and load its imports. None leaves it to plain execution to show a fault."""
    path = os.path.join(os.getcwd(), arguments[position])
    sys.argv = arguments[position:]
    sys.orig_argv = arguments
    sys.path[0] = os.path.dirname(os.path.realpath(path))
    try:
        with warnings.catch_warnings(record=True) as raised, open(path, "rb") as source:
            code = compile(source.read(), path, "exec", dont_inherit=True)
        for statement in preload:
            exec(statement, {})
    except Exception:
        return None
    # A fork would leave threads behind.
    threading = sys.modules.get("threading")
    return None if raised or (threading and threading.active_count() > 1) else Script(path, code)


class Script:
    def __init__(self, path: str, code: types.CodeType) -> None:
        self.code = code
        self.flush_c_streams = ctypes.CDLL(None).fflush
        loader = SourceFileLoader("__main__", path)
        self.names: dict = {"__file__": path, "__cached__": None, "__loader__": loader, "__builtins__": builtins}
        if sys.version_info < (3, 14):
            self.names["__annotations__"] = {}
        # Out of the judge's sight, but alive.
        self.hidden = sys.modules.pop("__main__"), sys.modules.pop(__name__)
        self.preloaded = len(sys.modules)

    def run(self) -> None:
        """Never returns."""
        _signal.signal(_signal.SIGINT, _signal.default_int_handler)
        # The random module reseeds itself after a fork. NumPy does not.
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed()
        status = self.execute()
        # The interpreter's own shutdown would copy every shared page, so its visible steps are taken here.
        if "threading" in sys.modules:
            sys.modules["threading"]._shutdown()
        atexit._run_exitfuncs()
        flushed = _flush()
        self.finalize_objects()
        _flush()
        self.flush_c_streams(None)
        if status == -_signal.SIGINT:
            _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
            os.kill(os.getpid(), _signal.SIGINT)
        os._exit(status if flushed else 120)

    def execute(self) -> int:
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        vars(main).update(self.names)
        try:
            exec(self.code, vars(main))
        except SystemExit as request:
            return _exit_status(request.code)
        except BaseException as raised:
            fault = raised.with_traceback(raised.__traceback__ and raised.__traceback__.tb_next)
        else:
            return 0
        try:
            sys.excepthook(type(fault), fault, fault.__traceback__)
        except SystemExit as request:
            return _exit_status(request.code)
        return -_signal.SIGINT if isinstance(fault, KeyboardInterrupt) else 1

    def finalize_objects(self) -> None:
        """Let go of the modules that this case loaded, so that `__del__` runs and open files are flushed."""
        while len(sys.modules) > self.preloaded:
            sys.modules.popitem()
        sys.stdin, sys.stdout, sys.stderr = sys.__stdin__, sys.__stdout__, sys.__stderr__
        gc.collect()


def _exit_status(code: object) -> int:
    if code is None or isinstance(code, int):
        return (code or 0) & 0xFF
    print(code, file=sys.stderr)
    return 1


def _flush() -> bool:
    try:
        for stream in (sys.stdout, sys.stderr):
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
    except Exception:
        return False
    return True
