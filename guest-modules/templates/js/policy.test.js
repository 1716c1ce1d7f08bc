import assert from "node:assert/strict";
import { test } from "node:test";

import { name } from "./policy.js";
import { exampleRequest } from "./sdk/topickeeper.js";

test("a topic is named after its domain", () => {
  const request = exampleRequest("team-a", "orders", { labels: { domain: "payments" } });
  assert.equal(name({ domains: ["payments"] }, request), "team-a.payments.orders");
});
