apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicPolicy
metadata:
  name: teams
  namespace: kafka
  labels:
    strimzi.io/cluster: my-cluster
spec:
  namespaces: ["team-*"]
  maxPartitions: 12
---
# A tenant's own policy may narrow the platform's...
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicPolicy
metadata:
  name: stricter
  namespace: team-a
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  maxPartitions: 4
---
# ...and never widen it.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicPolicy
metadata:
  name: looser
  namespace: team-b
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  topicNamePrefix: "team-a."
