"""Confine this process, then become the command: `landlock_launcher.py WRITABLE READABLE... -- COMMAND...`.

It is a script, because code that runs between fork and exec is unsafe beside the caller's threads.
"""

import ctypes
import os
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES, _TRUNCATE = 1 << 6 | 1 << 11, 1 << 14
_ON_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
# How many file rights each version of Landlock knows; 16 from the fifth on.
_RIGHTS = {1: 13, 2: 14, 3: 15, 4: 15}
_SCOPE_SOCKETS_AND_SIGNALS = 3
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 22, 38, 2
_CAPABILITY_VERSION_3 = 0x20080522
_HARMLESS = ("/dev/zero", "/dev/random", "/dev/urandom", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat")


def _call(name: str, *arguments: int | bytes | None) -> int:
    function = getattr(ctypes.CDLL(None, use_errno=True), name)
    result = function(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments))
    if result < 0:
        sys.exit(f"the kernel refused {name}({arguments[0]!r}): {os.strerror(ctypes.get_errno())}")
    return result


def _restrict_files(writable: str, readable: list[str]) -> None:
    version = _call("syscall", _CREATE_RULESET, None, 0, 1)
    handled = (1 << _RIGHTS.get(version, 16)) - 1
    attributes = struct.pack("QQQ", handled, 0, _SCOPE_SOCKETS_AND_SIGNALS if version >= 6 else 0)
    ruleset = _call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)

    def allow(path: str, rights: int) -> int:
        descriptor = os.open(path, os.O_PATH)
        rights &= handled if os.path.isdir(path) else handled & _ON_FILES
        _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
        return descriptor

    for path in filter(os.path.exists, [*readable, *_HARMLESS]):
        allow(path, _EXECUTE | _READ_FILE | _READ_DIR)
    allow("/dev/null", _READ_FILE | _WRITE_FILE | _TRUNCATE)
    allow(writable, ~_MAKE_DEVICES)
    # The command finds its stray descendants here. A rule on /proc lasts only while the entry is held open.
    os.set_inheritable(allow(f"/proc/self/task/{os.getpid()}/children", _READ_FILE), True)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def _restrict_calls() -> None:
    sys.path.append(os.path.dirname(__file__))
    import seccomp

    program = seccomp.program(os.uname().machine, spared=(os.getpid(), os.getppid()), guard_metadata=True)
    steps = ctypes.create_string_buffer(program)
    _call("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, struct.pack("HP", len(program) // 8, ctypes.addressof(steps)))


def main() -> None:
    divider = sys.argv.index("--")
    writable, *readable = sys.argv[1:divider]
    command = sys.argv[divider + 1 :]
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _restrict_calls()
    _restrict_files(writable, readable)
    # Root gives up its capabilities, and with no new privileges an exec does not bring them back.
    _call("capset", struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24))
    os.execv(command[0], command)


if __name__ == "__main__":
    main()
