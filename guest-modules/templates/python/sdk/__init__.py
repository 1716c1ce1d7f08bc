"""The part of a policy project that topickeeper supplies."""
