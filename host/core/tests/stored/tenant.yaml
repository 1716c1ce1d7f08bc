# What the release that brought KafkaTenants and audit counts stores. Never edit this file.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTenant
metadata:
  name: my-cluster
  namespace: search
  labels: {strimzi.io/cluster: my-cluster, strimzi.io/cluster-namespace: kafka}
status:
  conditions:
    - {type: Ready, status: "False", lastTransitionTime: "2026-01-01T00:00:00Z", reason: PolicyError, message: "policy kafka/teams: spec.modules[0]: the module \"own\" was not found"}
  operator:
    namespace: kafka
    clusterNamespace: kafka
    homeNamespace: kafka
    labels: {strimzi.io/cluster: my-cluster, strimzi.io/cluster-namespace: kafka}
    watchesAllNamespaces: true
    trustsNamespacePolicies: false
    alterableConfigs: [retention.ms]
    cruiseControl: false
  topicNamePrefix: search.
  admitted: true
  ownedTopics: [clickstream, "dbserver1.*"]
  reservedPrefixes: [search.internal.]
  limits: {maxPartitions: 24, maxReplicas: 3, allowedConfigs: [retention.ms]}
  defaults: {partitions: 6, replicas: 3, config: {retention.bytes: "1048576"}}
  modules:
    - {name: own, source: "configmap:modules/own.wasm", policy: kafka/teams, mode: Enforce}
  quota: {topics: 100, partitions: 600, bytes: 2Ti}
  usage:
    reportedAt: "2026-01-01T00:00:00Z"
    topics: 2
    partitions: 7
    sizeBytes: 3072
    bytes: 18Mi
    byTopic:
      - {name: clickstream, partitions: 1, replicas: 3, sizeBytes: 3072, compacted: true, heldElsewhere: true}
      - {name: search.carts, partitions: 6, replicas: 3, sizeBytes: 0, retentionBytes: 1048576}
  deletion: Delete
  deletionDelay: 3d
  trash:
    - topicName: search.carts
      topicId: nWz3kX0hQ2mJ5bq8y1TQ4A
      entry: search-carts-7c9e6679
      resource: carts
      spec: {partitions: 6}
      deletedAt: "2026-01-01T00:00:00Z"
      due: "2026-01-04T00:00:00Z"
      inUse: true
      held: clients use it
  policies:
    - name: teams
      spec: {namespaces: ["s*"], maxPartitions: 24}
      error: "spec.modules[0]: the module \"own\" was not found"
  truncated: [trash]
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicPolicy
metadata:
  name: audited
  namespace: kafka
  labels: {strimzi.io/cluster: my-cluster}
spec:
  namespaces: [search]
  maxPartitions: 2
  mode: Audit
status:
  conditions:
    - {type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
  observedGeneration: 1
  audit:
    topics: 3
    rules:
      - {rule: max-partitions, topics: 3}
