"""The seccomp filter: the system calls that neither mounts nor Landlock's rules restrain."""

import errno
import os
import struct

# Each machine's AUDIT_ARCH value, and its column in _NUMBERS.
MACHINES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}

# fmt: off
_NUMBERS: dict[str, tuple[int, int | None]] = {
    "socket": (41, 198), "connect": (42, 203), "bind": (49, 200), "socketpair": (53, 199),
    "io_uring_setup": (425, 425), "bpf": (321, 280), "perf_event_open": (298, 241),
    "ptrace": (101, 117), "process_vm_readv": (310, 270), "process_vm_writev": (311, 271), "pidfd_getfd": (438, 438),
    "add_key": (248, 217), "request_key": (249, 218), "keyctl": (250, 219),
    "unshare": (272, 97), "setns": (308, 268), "clone": (56, 220), "clone3": (435, 435),
    "shmget": (29, 194), "shmat": (30, 196), "shmctl": (31, 195),
    "semget": (64, 190), "semop": (65, 193), "semctl": (66, 191), "semtimedop": (220, 192),
    "msgget": (68, 186), "msgsnd": (69, 189), "msgrcv": (70, 188), "msgctl": (71, 187),
    "mq_open": (240, 180), "mq_unlink": (241, 181),
    "kill": (62, 129), "tkill": (200, 130), "tgkill": (234, 131), "pidfd_open": (434, 434),
    "rt_sigqueueinfo": (129, 138), "rt_tgsigqueueinfo": (297, 240),
    "prlimit64": (302, 261), "sched_setaffinity": (203, 122), "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119), "sched_setattr": (314, 274), "setpriority": (141, 140), "ioprio_set": (251, 30),
    "chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53), "fchmodat2": (452, 452),
    "chown": (92, None), "fchown": (93, 55), "lchown": (94, None), "fchownat": (260, 54),
    "utime": (132, None), "utimes": (235, None), "futimesat": (261, None), "utimensat": (280, 88),
    "setxattr": (188, 5), "lsetxattr": (189, 6), "fsetxattr": (190, 7),
    "removexattr": (197, 14), "lremovexattr": (198, 15), "fremovexattr": (199, 16),
    "truncate": (76, 45), "open": (2, None), "openat": (257, 56), "openat2": (437, 437), "ioctl": (16, 29),
    "inotify_add_watch": (254, 27), "fanotify_init": (300, 262), "fcntl": (72, 25),
}
_DENIED = (
    "socket", "connect", "bind", "io_uring_setup", "bpf", "perf_event_open", "ptrace", "process_vm_readv",
    "process_vm_writev", "pidfd_getfd", "add_key", "request_key", "keyctl", "unshare", "setns", "shmget", "shmat",
    "shmctl", "semget", "semop", "semctl", "semtimedop", "msgget", "msgsnd", "msgrcv", "msgctl", "mq_open",
    "mq_unlink", "ioprio_set",
)
_METADATA = (
    "chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "fchown", "lchown", "fchownat", "utime", "utimes",
    "futimesat", "setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr", "truncate",
    "inotify_add_watch", "fanotify_init",
)
# fmt: on
_SIGNALS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "pidfd_open")
_ON_SELF_ONLY = ("prlimit64", "sched_setaffinity", "sched_setparam", "sched_setscheduler", "sched_setattr")
# Later calls, such as setxattrat, and the whole x32 range look absent, so libraries use the older ones.
_LAST_KNOWN = 462

_LOAD, _AND, _IF_EQUAL, _IF_ABOVE, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
_ALLOW, _ERRNO, _KILL = 0x7FFF0000, 0x00050000, 0x80000000
_WORD = 0xFFFFFFFF
_SOCK_DGRAM, _SOCK_RAW, _CLONE_NEWUSER = 2, 3, 0x10000000
_FS_IOC_SETFLAGS, _FS_IOC_FSSETXATTR = 0x40086602, 0x401C5820
# F_SETOWN and F_SETOWN_EX; FIOSETOWN and SIOCSPGRP.
_SET_OWNER = {"fcntl": (8, 15), "ioctl": (0x8901, 0x8902)}


def program(machine: str, *, spared: tuple[int, ...], guard_metadata: bool) -> bytes:
    """Classic BPF. No signal reaches the `spared` processes. `guard_metadata` stands in for read-only mounts."""
    rules = _Rules(machine)
    for name in _DENIED:
        rules.deny(name)
    # A datagram pair could still send to any socket by its path. AF_UNIX takes raw for datagram.
    for kind in (_SOCK_DGRAM, _SOCK_RAW):
        rules.deny_when("socketpair", 1, kind, mask=0xF)
    rules.deny_when("clone", 0, _CLONE_NEWUSER, mask=_CLONE_NEWUSER)
    rules.deny("clone3", errno.ENOSYS)
    for pid in spared:
        rules.deny_when("kill", 0, -pid)
        for name in _SIGNALS:
            rules.deny_when(name, 0, pid)
    rules.deny_when("kill", 0, -1)
    # The kernel itself signals whichever process is made a descriptor's owner.
    for name, requests in _SET_OWNER.items():
        for request in requests:
            rules.deny_when(name, 1, request)
    for name in _ON_SELF_ONLY:
        rules.deny_when(name, 0, 0, equal=False)
    rules.deny_when("setpriority", 0, os.PRIO_PROCESS, equal=False)
    rules.deny_when("setpriority", 1, 0, equal=False)
    if guard_metadata:
        for name in _METADATA:
            rules.deny(name)
        # Without a path this is futimens, which `touch` calls on the file that it has just opened.
        rules.deny_when("utimensat", 1, 0, equal=False)
        rules.deny_when("utimensat", 1, 0, equal=False, high_word=True)
        for request in (_FS_IOC_SETFLAGS, _FS_IOC_FSSETXATTR):
            rules.deny_when("ioctl", 1, request)
        # Before its third version, Landlock lets a read-only open truncate.
        rules.deny_when("open", 1, os.O_TRUNC, mask=os.O_TRUNC | os.O_ACCMODE)
        rules.deny_when("openat", 2, os.O_TRUNC, mask=os.O_TRUNC | os.O_ACCMODE)
        rules.deny("openat2", errno.ENOSYS)
    return b"".join(struct.pack("HBBI", *step) for step in [*rules.steps, (_RETURN, 0, 0, _ALLOW)])


class _Rules:
    """Each rule starts and ends with the call's number in the accumulator."""

    def __init__(self, machine: str) -> None:
        architecture, self.column = MACHINES[machine]
        self.steps = [
            (_LOAD, 0, 0, 4),
            (_IF_EQUAL, 1, 0, architecture),
            (_RETURN, 0, 0, _KILL),
            (_LOAD, 0, 0, 0),
            (_IF_ABOVE, 0, 1, _LAST_KNOWN),
            (_RETURN, 0, 0, _ERRNO | errno.ENOSYS),
        ]

    def deny(self, name: str, error: int = errno.EPERM) -> None:
        self._on_call(name, [(_RETURN, 0, 0, _ERRNO | error)])

    def deny_when(
        self, name: str, argument: int, value: int, *, mask: int = _WORD, equal: bool = True, high_word: bool = False
    ) -> None:
        steps = [
            (_LOAD, 0, 0, 16 + 8 * argument + 4 * high_word),
            (_AND, 0, 0, mask),
            (_IF_EQUAL, int(not equal), int(equal), value & _WORD),
            (_RETURN, 0, 0, _ERRNO | errno.EPERM),
            (_LOAD, 0, 0, 0),
        ]
        self._on_call(name, steps)

    def _on_call(self, name: str, steps: list[tuple[int, int, int, int]]) -> None:
        if (number := _NUMBERS[name][self.column]) is not None:
            self.steps += [(_IF_EQUAL, 0, len(steps), number), *steps]
