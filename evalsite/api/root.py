"""The API as one whole, and its OpenAPI page."""

import re
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import URLPattern
from ninja import NinjaAPI, Swagger
from ninja.renderers import JSONRenderer

from evalsite import __version__
from evalsite.api import (
    alerts,
    audits,
    comparisons,
    datasets,
    defects,
    evaluations,
    forgetting,
    gauges,
    metrics,
    pins,
    playground,
    programs,
    review,
    runs,
    sets,
    workspace,
)
from evalsite.api.bodies import StrictParser
from evalsite.api.errors import Error, answer_errors, guarded, refuse_unknown_parameters
from gauges.core.jsontext import JSON, dumps, dumps_typed

RESOURCES = (
    runs,
    forgetting,
    gauges,
    alerts,
    evaluations,
    sets,
    comparisons,
    datasets,
    programs,
    playground,
    metrics,
    defects,
    audits,
    pins,
    review,
    workspace,
)


class TypedRenderer(JSONRenderer):
    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> str:
        return dumps_typed(data)


class LocalSwagger(Swagger):
    """ninja's own page turns to a CDN unless ninja is an installed app, which every command would have to import."""

    def render_page(self, request: HttpRequest, api: NinjaAPI, **parts: Any) -> HttpResponse:
        settings = self.settings | {"url": self.get_openapi_url(api, parts), "validatorUrl": None}
        return render(request, self.template, {"api": api, "swagger_settings": dumps(settings), "add_csrf": True})


class Api(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> Any:
        """The token and the errors are the same on every route, so no route states them."""
        document = super().get_openapi_schema(**options)
        answers = [operation["responses"] for path in document["paths"].values() for operation in path.values()]
        _require_every_key(answers, document["components"]["schemas"], set())
        document["components"]["schemas"]["Error"] = Error.model_json_schema()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        content: JSON = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
        for path in document["paths"].values():
            for operation in path.values():
                operation["responses"]["4XX"] = {"description": "Refused", "content": content}
                operation["responses"][503] = {
                    "description": "A provider, the disk or the store is out",
                    "content": content,
                }
        return document

    def get_openapi_operation_id(self, operation: Any) -> str:
        return operation.view_func.__name__


def _require_every_key(part: JSON, schemas: dict[str, JSON], seen: set[str]) -> None:
    """An answer has all of its keys, even those that its dataclass has a default for."""
    for name in set(re.findall(r'"#/components/schemas/([^"]+)"', dumps(part))) - seen:
        seen.add(name)
        for key, value in schemas[name].get("properties", {}).items():
            value.pop("default", None)
            schemas[name]["required"] = list(dict.fromkeys([*schemas[name].get("required", ()), key]))
        _require_every_key(schemas[name], schemas, seen)


api = Api(
    title="evalsite",
    version=__version__,
    description="Send the token from `.evalsite/token` as `Authorization: Bearer TOKEN`. A signed-in page needs none.",
    urls_namespace="api",
    parser=StrictParser(),
    renderer=TypedRenderer(),
    docs=LocalSwagger({"docExpansion": "list", "defaultModelsExpandDepth": 0}),
)
answer_errors(api)
api.add_decorator(refuse_unknown_parameters, mode="view")
for resource in RESOURCES:
    api.add_router("", resource.router)

urls = api.urls
for pattern in urls[0]:
    assert isinstance(pattern, URLPattern)
    pattern.callback = guarded(pattern.callback)
