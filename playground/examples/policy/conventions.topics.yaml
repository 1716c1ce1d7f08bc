apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: invoices
  namespace: team-a
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
    domain: payments
    owner: billing
    version: "2"
spec:
  partitions: 6
  replicas: 3
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: refunds
  namespace: team-a
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
    domain: payments
spec:
  partitions: 3
  replicas: 3
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: queries
  namespace: team-b
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
    domain: search
    owner: relevance
spec:
  partitions: 3
  replicas: 1
  config:
    retention.ms: -1
