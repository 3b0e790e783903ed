"""For whom a trace ran, and in which release and environment."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spanscore.traces.jsontext import decode
from spanscore.traces.model import Attributes

USER_KEYS = (
    *("user.id", "user_id", "enduser.id", "enduser.pseudo.id", "gen_ai.user.id"),
    *("langfuse.user.id", "mlflow.trace.user", "langsmith.metadata.user_id"),
    *("lmnr.association.properties.user_id", "traceloop.association.properties.user_id"),
    *("ai.telemetry.metadata.userId", "ai.telemetry.metadata.user_id"),
    *("gen_ai.request.user", "llm.user", "user.account_id"),
)
_RELEASE_KEYS = ("langfuse.release", "service.version")
_ENVIRONMENT_KEYS = (
    "langfuse.environment",
    "deployment.environment.name",
    "deployment.environment",
)


class Origin(NamedTuple):
    user_id: str | None
    service_version: str | None
    environment: str | None


def origin_of(own: Sequence[Attributes], others: Sequence[Attributes] = ()) -> Origin:
    """Each is the attributes of a span or a resource, and the first that names a thing decides.

    `own` are those of the root's service. Another service has a release of its own.
    """
    places = [*own, *others]
    return Origin(
        _first(places, USER_KEYS) or _first(list(_metadata(places)), USER_KEYS),
        _first(own, _RELEASE_KEYS),
        _first(places, _ENVIRONMENT_KEYS),
    )


def _first(places: Sequence[Attributes], keys: tuple[str, ...]) -> str | None:
    for attributes in places:
        for key in () if attributes.keys().isdisjoint(keys) else keys:
            if type(value := attributes.get(key)) in (str, int, float):
                # MLflow writes every attribute as JSON, and Logfire scrubs some.
                text = str(decode(value) if str(value).startswith('"') else value)
                if text.strip() and not text.startswith("[Scrubbed"):
                    return text
    return None


def _metadata(places: Sequence[Attributes]) -> Iterator[Attributes]:
    """OpenInference keeps a framework's metadata as JSON in one attribute."""
    for attributes in places:
        given = attributes.get("metadata")
        if given and "user" in str(given) and isinstance(found := decode(given), dict):
            yield found
