# Access needs both the owner's grant and the user's own rule.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicGrant
metadata:
  name: orders-for-search
  namespace: payments
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  topics: [payments.orders] # add payments.refunds
  namespaces: [search]
  operations: [Read]
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: indexer
  namespace: search
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: payments.orders}
        operations: [Read]
      - resource: {type: topic, name: payments.refunds}
        operations: [Read]
      - resource: {type: group, name: search.indexer}
        operations: [Read]
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: shop
  namespace: payments
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: payments., patternType: prefix}
        operations: [Read, Write]
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: orders
  namespace: payments
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  partitions: 6
