"""What a policy is given and what it answers. sdk/wit/policy/policy.wit explains each field.

policy.py may define any of these. An exception means that there is no verdict.

    class Settings                      called with the settings as keyword arguments
    check_settings(settings)            -> list[str]
    name(settings, request)             -> str | list[Finding] | None
    config_defaults(settings, request)  -> dict[str, str]
    review(settings, review)            -> list[Finding]
"""

from dataclasses import dataclass, field


@dataclass
class Topic:
    """A KafkaTopic as its author wrote it."""

    namespace: str
    name: str
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    topic_name: str | None = None
    partitions: int | None = None
    replicas: int | None = None
    config: dict[str, str] = field(default_factory=dict)


@dataclass
class Request:
    topic: Topic
    prefix: str
    offline: bool = False


@dataclass
class ConfigValue:
    value: str
    origin: str
    """One of written, defaulted, platform and broker."""


@dataclass
class Effective:
    """The topic as it would be in Kafka. What is left to an unknown broker default is absent."""

    name: str
    partitions: int | None = None
    replicas: int | None = None
    config: dict[str, ConfigValue] = field(default_factory=dict)


@dataclass
class Live:
    """The topic as it is in Kafka now."""

    partitions: int
    replicas: int
    config: dict[str, str]


@dataclass
class Review:
    request: Request
    effective: Effective
    live: Live | None = None


@dataclass
class Finding:
    severity: str
    rule: str
    field: str
    message: str


def refuse(rule: str, field: str, message: str) -> Finding:
    """A finding that stops the topic."""
    return Finding("refuse", rule, field, message)


def warn(rule: str, field: str, message: str) -> Finding:
    """A finding that only shows in the status."""
    return Finding("warn", rule, field, message)
