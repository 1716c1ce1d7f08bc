# The exception turns this refusal into a warning...
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: ledger
  namespace: team-a
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  partitions: 3
  config:
    retention.ms: -1
---
# ...and no other.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: clicks
  namespace: team-a
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  partitions: 3
  config:
    retention.ms: -1
