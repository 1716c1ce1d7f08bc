# Frozen: more of what release 0.1 stores in a cluster. Add files beside it, and never edit this one.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: retained
  namespace: team-a
  generation: 3
  deletionTimestamp: "2026-01-02T00:00:00Z"
  finalizers: [strimzi.io/topic-operator]
spec: {topicName: team-a.retained, partitions: 6, replicas: 3, config: {retention.ms: 1000}}
status:
  conditions:
    - {type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
    - type: Warning
      status: "True"
      lastTransitionTime: "2026-01-01T00:00:00Z"
      reason: PolicyViolation
      message: "6 partitions are over the limit of 3; set spec.partitions to 3 or fewer [rule max-partitions, policy kafka/all]"
    - type: DeletionPolicy
      status: "True"
      lastTransitionTime: "2026-01-01T00:00:00Z"
      reason: Retain
      message: "deletion: Retain (set by team-a/keep; overrides kafka/all kafka/teams), deletionDelay: 1h (set by kafka/careful)"
  observedGeneration: 2
  topicName: team-a.retained
  topicId: 7cYw2A3Xq-0aZ_Q9uJm1bQ
  replicasChange: {state: ongoing, targetReplicas: 3, sessionId: 5f0c6d0e-3b7a-4c19-9d42-6a1e8b7c2f30, message: still moving}
---
# As a backup holds it: without its status, and under a name that a module chose.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: restored
  namespace: team-a
  generation: 1
  finalizers: [strimzi.io/topic-operator]
  annotations: {topickeeper/topic-name: team-a.payments.restored.v1}
spec: {partitions: 6}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicPolicy
metadata: {name: warned, namespace: team-a, generation: 1}
spec: {maxPartitions: 3}
status:
  conditions:
    - {type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
    - type: Warning
      status: "True"
      lastTransitionTime: "2026-01-01T00:00:00Z"
      reason: PolicyError
      message: this release does not know spec.later
  observedGeneration: 1
  topicNamePrefix: team-a.
