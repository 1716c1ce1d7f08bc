# These names are older than the prefix "search.", and stay as they are.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicPolicy
metadata:
  name: search
  namespace: kafka
  labels:
    strimzi.io/cluster: my-cluster
spec:
  namespaces: [search]
  ownedTopics: [clickstream, "dbserver1.*"]
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicPolicy
metadata:
  name: teams
  namespace: kafka
  labels:
    strimzi.io/cluster: my-cluster
spec:
  namespaces: [search, payments]
  maxPartitions: 12
