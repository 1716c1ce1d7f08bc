# What the release that brought ownedTopics and exceptions stores. Never edit this file.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicPolicy
metadata:
  name: search
  namespace: kafka
  labels: {strimzi.io/cluster: my-cluster}
spec:
  namespaces: [search]
  ownedTopics: [clickstream, "dbserver1.*"]
  exceptions:
    - {topics: [search.ledger, "dbserver1.*"], rules: [config-bounds], reason: kept by law}
status:
  conditions:
    - {type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
  observedGeneration: 1
