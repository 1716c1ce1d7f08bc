# Frozen: what release 0.1 stores in a cluster. Add files beside it, and never edit this one.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicPolicy
metadata: {name: teams, namespace: kafka, generation: 2}
spec:
  namespaces: ["team-*"]
  topicNamePrefix: "{namespace}."
  reservedPrefixes: [connect-]
  allowedConfigs: [retention.ms]
  maxPartitions: 24
  maxReplicas: 3
  defaults: {retention.ms: "604800000"}
  defaultPartitions: 6
  defaultReplicas: 3
  quota: {topics: 100, partitions: 600, bytes: 2Ti}
  deletion: Retain
  deletionDelay: 1h30m
  allowShorterRetention: false
  mode: Enforce
  modules:
    - name: naming
      source: oci://registry.example/policies/naming:1.2
      sha256: 9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c
      settings: {domains: [payments]}
      mode: Audit
status:
  conditions:
    - {type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
  observedGeneration: 2
  topicNamePrefix: "{namespace}."
  modules:
    - {name: naming, sha256: 9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c}
  usage:
    - {prefix: team-a., topics: 1, partitions: 6, bytes: 18Gi}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: orders
  namespace: team-a
  generation: 2
  deletionTimestamp: "2026-01-02T00:00:00Z"
  finalizers: [strimzi.io/topic-operator]
  annotations: {topickeeper/topic-name: team-a.orders}
spec: {partitions: 6}
status:
  conditions:
    - {type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
    - type: DeletionPolicy
      status: "True"
      lastTransitionTime: "2026-01-01T00:00:00Z"
      reason: DeletionDelay
      message: "deletionDelay: 1h30m (set by team-a/slow; overrides kafka/all)"
  observedGeneration: 1
  topicName: team-a.orders
  topicId: 3Xq-0aZ_Q9uJm1bT7cYw2A
