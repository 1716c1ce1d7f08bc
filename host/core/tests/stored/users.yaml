# Users, grants, and a policy about them. Never edit this file: add another.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicPolicy
metadata: {name: with-users, namespace: kafka, generation: 1}
spec:
  namespaces: [payments]
  users:
    max: 100
    authentication: [scram-sha-512, tls, tls-external, none]
    topicAdmin: true
    quotas:
      producerByteRate: 1048576
      consumerByteRate: 2097152
      requestPercentage: 50
      controllerMutationRate: 1.5
status:
  conditions:
    - {type: Ready, status: "True", lastTransitionTime: "2026-12-31T03:00:00Z"}
  observedGeneration: 1
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: app
  namespace: payments
  generation: 2
  annotations: {topickeeper/rotate: "2026-12"}
  finalizers: [topickeeper/user]
spec:
  authentication:
    type: scram-sha-512
    password:
      valueFrom:
        secretKeyRef: {name: from-vault, key: password, optional: false}
  authorization:
    type: simple
    acls:
      - type: allow
        host: "*"
        resource: {type: topic, name: payments., patternType: prefix}
        operations: [Read, Write]
      - resource: {type: group, name: search.indexer}
        operations: [Read]
  quotas:
    producerByteRate: 1024
    consumerByteRate: 2048
    requestPercentage: 10
    controllerMutationRate: 0.5
  template:
    secret:
      metadata:
        labels: {tier: backend}
        annotations: {note: shared}
status:
  conditions:
    - type: Ready
      status: "False"
      lastTransitionTime: "2026-12-31T03:00:00Z"
      reason: PolicyViolation
      message: the rule for the group "search.indexer" is left out
  observedGeneration: 2
  username: payments.app
  secret: app
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata: {name: signer, namespace: payments, generation: 1, finalizers: [topickeeper/user]}
spec:
  authentication: {type: tls, validityDays: 90, renewalDays: 10}
status:
  conditions:
    - {type: Ready, status: "True", lastTransitionTime: "2026-12-31T03:00:00Z"}
  observedGeneration: 1
  username: CN=payments.signer
  secret: signer
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicGrant
metadata: {name: orders-for-search, namespace: payments, generation: 1}
spec:
  topics: [payments.orders, "payments.public.*", billing.invoices]
  namespaces: [search]
  operations: [Read, Write]
status:
  conditions:
    - type: Ready
      status: "False"
      lastTransitionTime: "2026-12-31T03:00:00Z"
      reason: PolicyViolation
      message: '"billing.invoices" is left out, because only its owner can grant a topic'
  observedGeneration: 1
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTenant
metadata: {name: with-grants, namespace: search}
status:
  grants:
    - {namespace: payments, name: orders-for-search, topics: [payments.orders], operations: [Read]}
