"""Ingesting a file of live runs, in short steps that a later ingest of the same file goes on from."""

import hashlib
import pickle
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from gauges.core.config_file import validate
from gauges.core.errors import Refused
from gauges.core.jsontext import dumps
from gauges.core.tables.reader import read_rows
from gauges.database import in_chunks, writing
from runs.live.ingest import Ingested, new_runs, require_own_ids, store_unknown
from runs.live.intake import Intake, open_intake
from runs.live.live_run import LiveRun
from runs.models import Receipt

CHUNK = 1000


@contextmanager
def ingesting(path: Path) -> Iterator[Ingested]:
    """Checks the whole file, and then stores it. Unless the block ends well, the next ingest knows these rows."""
    ids: list[int] = []
    fresh: list[int] = []
    receipts: list[str] = []
    intake = open_intake()
    for digests, sent in _checked_chunks(path, intake):
        runs = new_runs(sent, intake)
        with writing():
            if receipts and not Receipt.objects.filter(digest=receipts[-1]).exists():
                raise Refused(f"Another ingest of {path.name} has finished meanwhile, so this one stores no more.")
            # A log may have grown since, so a receipt can end at any row of the chunk.
            earlier = Receipt.objects.filter(digest__in=digests)
            known: list[int] = max(earlier.values_list("run_ids", flat=True), key=len, default=[])
            stored = store_unknown(sent[len(known) :], runs[len(known) :])
            if not all(run.id for run in sent):
                earlier.delete()
                receipts.append(Receipt.objects.create(digest=digests[-1], run_ids=known + stored.ids).digest)
        ids += known + stored.ids
        fresh += stored.fresh
    yield Ingested(ids, fresh)
    with writing():
        for chunk in in_chunks(receipts):
            Receipt.objects.filter(digest__in=chunk).delete()


def _checked_chunks(path: Path, intake: Intake) -> Iterator[tuple[Sequence[str], Sequence[LiveRun]]]:
    with tempfile.TemporaryFile(dir=settings.STATE) as spool, intake.masking_refusals():
        chunks = 0
        senders: dict[str, str] = {}
        for chunk in in_chunks(_read(path), CHUNK):
            digests, stated = zip(*chunk, strict=True)
            sent = intake.masked(stated)
            require_own_ids(sent, senders)
            pickle.dump((digests, sent), spool)
            chunks += 1
        spool.seek(0)
        for _ in range(chunks):
            yield pickle.load(spool)


def _read(path: Path) -> Iterator[tuple[str, LiveRun]]:
    """Each run comes with the digest of all the rows up to it, which tells identical rows apart."""
    so_far = hashlib.sha256()
    for row in read_rows(path):
        stated = {key: value for key, value in row.values.items() if value != "" or key in ("input", "output")}
        run = validate(LiveRun, stated, f"{path.name}, {row.place}")
        so_far.update(dumps(stated).encode())
        yield so_far.hexdigest(), run
