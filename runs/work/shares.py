"""Holding a pipeline's calls to its lease's share of each provider."""

from functools import partial

from gauges.database import requires_writing
from runs.models import Lease
from runs.work import permits
from runs.work.pipeline import Pipeline
from runs.work.resources import Resources


class Shares:
    """`allowed` has the calls that the pipeline may have in flight, by provider."""

    def __init__(self, lease: Lease, resources: Resources, pipeline: Pipeline) -> None:
        self._lease, self._resources, self._pipeline = lease, resources, pipeline
        self.allowed: dict[str, int] = {}

    @requires_writing
    def take(self, wanted: int = 1) -> dict[str, int]:
        """The new shares, to `apply` once the transaction has ended."""
        providers, in_flight = self._resources.runtime.config.providers, self._pipeline.report().in_flight
        return {
            name: permits.share(
                self._lease,
                name,
                limit=providers[name].concurrency,
                allowed=self.allowed.get(name, 0),
                in_flight=in_flight.get(name, 0),
                wanted=wanted,
            )
            for name in self._resources.providers
        }

    def apply(self, shares: dict[str, int]) -> None:
        if shares != self.allowed:
            self.allowed = shares
            self._pipeline.finish(partial(self._resources.share_paces, shares))
            self._pipeline.set_shares(shares)
