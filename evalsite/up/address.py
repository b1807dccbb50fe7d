"""Where the dashboard listens, and by which names it may be reached."""

import errno
import ipaddress
import socket

from gauges.core.errors import Refused


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refused(f"Port {port} is in use. Stop what listens there, or choose another with --port.") from None
        raise Refused(f"evalsite cannot listen on {host}, port {port}: {error.strerror}.") from None


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def host_names(host: str, listener: socket.socket) -> list[str]:
    """What may stand in a request's Host header. The first is for the link."""
    if not ipaddress.ip_address(listener.getsockname()[0]).is_unspecified:
        return [_bracketed(host)]
    import psutil

    addresses = [
        address.address.partition("%")[0]
        for interface in psutil.net_if_addrs().values()
        for address in interface
        if address.family == listener.family
    ]
    return [_bracketed(name) for name in ["::1" if ":" in host else "127.0.0.1", socket.gethostname(), *addresses]]


def _bracketed(name: str) -> str:
    return f"[{name}]" if ":" in name else name
