import unittest

from policy import Settings, name
from sdk.topickeeper import Request, Topic


class Naming(unittest.TestCase):
    def test_a_topic_is_named_after_its_domain(self) -> None:
        topic = Topic("team-a", "orders", labels={"domain": "payments"})
        named = name(Settings(domains=["payments"]), Request(topic, prefix="team-a."))
        self.assertEqual(named, "team-a.payments.orders")
