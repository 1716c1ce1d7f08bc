apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: clickstream
  namespace: search
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  topicName: clickstream
  partitions: 12
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: customers
  namespace: search
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  topicName: dbserver1.public.customers
  partitions: 3
---
# A new topic still gets the prefix.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: queries
  namespace: search
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  partitions: 3
---
# This name belongs to search. Give it to payments with an exact name, which beats a prefix.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: ledger
  namespace: payments
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  topicName: dbserver1.public.ledger
  partitions: 3
