# What the release that brought the trash and confirmations stores. Never edit this file.
apiVersion: kafka.strimzi.io/v1
kind: DeletedKafkaTopic
metadata:
  name: team-a-carts-7c9e6679
  namespace: kafka
  uid: 0b1f6c1e-51d4-4c55-9b0e-3d2f1c7a8e90
  labels: {topickeeper/namespace: team-a}
  annotations: {topickeeper/confirm: delete}
spec:
  topicName: team-a.carts
  topicId: q1Sh-9_ISia_zwGINzRvyQ
  clusterId: MkU3OEVBNTcwNTJENDM2Qk
  resourceUid: 7c9e6679-7425-40de-944b-e07fc1f90ae7
  deletedAt: "2026-01-02T00:00:00Z"
  due: "2026-01-05T00:00:00Z"
  delay: 3d
  manifest:
    apiVersion: kafka.strimzi.io/v1
    kind: KafkaTopic
    metadata:
      name: carts
      namespace: team-a
      labels: {}
      annotations: {topickeeper/topic-name: team-a.carts}
    spec:
      partitions: 6
      config: {retention.ms: 604800000}
status:
  conditions:
    - {type: InUse, status: "True", lastTransitionTime: "2026-01-02T00:00:01Z", reason: Written, message: it is still written}
    - {type: Held, status: "True", lastTransitionTime: "2026-01-05T00:00:00Z", reason: InUse, message: clients still use it}
  endOffset: 1200
  lastWrite: "2026-01-05T00:10:00Z"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: unconfirmed
  namespace: team-a
  generation: 2
  annotations: {topickeeper/confirm: replicas=1}
spec:
  config: {retention.ms: 604800}
status:
  observedGeneration: 2
  conditions:
    - {type: Ready, status: "False", reason: ConfirmationNeeded}
    - {type: Unconfirmed, status: "True", reason: ConfirmationNeeded, message: retention.ms=604800;replicas=1}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: creating
  namespace: prod
  finalizers: [strimzi.io/topic-operator]
spec:
  partitions: 6
status:
  conditions:
    - {type: Creating, status: "True", reason: Creating, message: prod.creating}
