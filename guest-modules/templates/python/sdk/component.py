"""The component's entry: it carries calls between the WIT's types and policy.py."""

import json
from types import TracebackType
from typing import Any

from componentize_py_types import Err
from wit_world import exports
from wit_world.imports import types as wire

import policy
from sdk.topickeeper import (
    ConfigValue,
    Effective,
    Finding,
    Live,
    Request,
    Review,
    Topic,
)


class Policy(exports.Policy):
    def check_settings(self, settings: str) -> list[str]:
        try:
            return list(call("check_settings", settings) or [])
        except Exception as error:  # noqa: BLE001 - whatever it is, the settings are unusable
            return [describe(error)]

    def name_topic(self, request: wire.Request) -> wire.Naming:
        with ErrorsAsResults():
            name = call("name", request.settings, lift(request))
            if name is None:
                return wire.Naming_Pass()
            if isinstance(name, str):
                return wire.Naming_Named(name)
            return wire.Naming_Refused(lower(name))

    def config_defaults(self, request: wire.Request) -> list[tuple[str, str]]:
        with ErrorsAsResults():
            defaults = call("config_defaults", request.settings, lift(request)) or {}
            return [(key, str(value)) for key, value in defaults.items()]

    def review(
        self,
        request: wire.Request,
        effective: wire.EffectiveTopic,
        live: wire.LiveTopic | None,
    ) -> list[wire.Finding]:
        config = {
            entry.key: ConfigValue(entry.value, entry.origin.name.lower())
            for entry in effective.config
        }
        review = Review(
            lift(request),
            Effective(effective.name, effective.partitions, effective.replicas, config),
            Live(live.partitions, live.replicas, dict(live.config)) if live else None,
        )
        with ErrorsAsResults():
            return lower(call("review", request.settings, review) or [])


def call(function: str, settings: str, *arguments: object) -> Any:
    """Calls a function of policy.py, if it has that one."""
    typed = getattr(policy, "Settings", dict)(**json.loads(settings))
    found = getattr(policy, function, None)
    return found(typed, *arguments) if found else None


class ErrorsAsResults:
    """Turns an exception into the WIT's `err`. `contextlib` cannot raise a frozen `Err`."""

    def __enter__(self) -> None:
        pass

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error:
            raise Err(describe(error))


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def lift(request: wire.Request) -> Request:
    topic = request.topic
    lifted = Topic(
        namespace=topic.namespace,
        name=topic.name,
        labels=dict(topic.labels),
        annotations=dict(topic.annotations),
        topic_name=topic.topic_name,
        partitions=topic.partitions,
        replicas=topic.replicas,
        config=dict(topic.config),
    )
    return Request(lifted, request.prefix, request.offline)


def lower(findings: list[Finding]) -> list[wire.Finding]:
    return [
        wire.Finding(wire.Severity[f.severity.upper()], f.rule, f.field, f.message, [])
        for f in findings
    ]
