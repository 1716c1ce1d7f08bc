"""Names each topic `<prefix><domain>.<name>`, after its `domain` label.

Every function is optional. The types are in sdk/topickeeper.py. Import modules at the top of a
file: only what is imported while the component is built is inside it.
"""

from dataclasses import dataclass

from sdk.topickeeper import Finding, Request, Review, refuse, warn


@dataclass
class Settings:
    """The module's `settings` in the KafkaTopicPolicy."""

    domains: list[str]


def check_settings(settings: Settings) -> list[str]:
    """Lists what is wrong with the settings."""
    if not isinstance(settings.domains, list) or not settings.domains:
        return ["domains: list at least one domain"]
    return []


def name(settings: Settings, request: Request) -> str | list[Finding]:
    """Returns the whole Kafka name, or findings that say why there is none."""
    domain = request.topic.labels.get("domain")
    if domain not in settings.domains:
        message = f"set the label domain to {' or '.join(settings.domains)}"
        return [refuse("domain", "metadata.labels.domain", message)]
    return f"{request.prefix}{domain}.{request.topic.name}"


def review(settings: Settings, review: Review) -> list[Finding]:
    """Lists what is wrong with a topic."""
    findings = []
    # A topic with spec.topicName is never sent to `name`, so the convention is checked here.
    written = review.request.topic.topic_name
    if written is not None:
        expected = name(settings, review.request)
        if isinstance(expected, list):
            findings += expected
        elif expected != written:
            message = f"remove spec.topicName, or set it to {expected}"
            findings.append(refuse("convention", "spec.topicName", message))
    retention = review.effective.config.get("retention.ms")
    if retention and retention.value == "-1":
        message = "this topic keeps its data for ever"
        findings.append(warn("retention", "spec.config.retention.ms", message))
    return findings
