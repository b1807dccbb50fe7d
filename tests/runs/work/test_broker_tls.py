"""rediss://, against a real Redis on loopback whose certificate is its own authority."""

import shutil
import subprocess

import pytest

from runs.work import broker
from tests.support.needs import missing
from tests.support.services import free_port, listening, until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    program = shutil.which("redis-server") or shutil.which("valkey-server")
    if not program or not shutil.which("openssl"):
        missing("Redis or openssl is not installed")
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    for name in ("own", "other"):
        make = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -days 1"
        make += f" -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
        subprocess.run(make.split(), cwd=folder, check=True, capture_output=True)
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    options += " --tls-cert-file own.pem --tls-key-file own.key"
    with subprocess.Popen([program, *options.split()], cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            until(lambda: process.poll() is not None or listening(port))
            if process.poll() is not None:
                missing("this Redis was built without TLS")
            yield {"port": port, "folder": folder}
        finally:
            process.kill()


def as_a_worker(url):
    return broker.celery_app(url).connection_for_read()


@pytest.mark.parametrize("connect", [broker.connect, as_a_worker])
@pytest.mark.parametrize(
    "url",
    [
        "rediss://127.0.0.1:{port}/0",
        "rediss://127.0.0.1:{port}/0?ssl_ca_certs={folder}/other.pem",
        "rediss://localhost:{port}/0?ssl_ca_certs={folder}/own.pem",
    ],
    ids=["unknown authority", "another authority", "another name"],
)
def test_an_untrusted_certificate_is_refused(server, connect, url):
    with connect(url.format(**server)) as connection, pytest.raises(Exception, match="CERTIFICATE_VERIFY_FAILED"):
        connection.ensure_connection(max_retries=0)


def test_a_private_authority_is_named_in_the_url(server):
    url = "rediss://127.0.0.1:{port}/0?ssl_ca_certs={folder}/own.pem".format(**server)
    broker.send(url, "live", (7,), copies=1)
    with as_a_worker(url) as connection:
        assert connection.default_channel.basic_get("live", no_ack=True).decode()[0] == [7]
