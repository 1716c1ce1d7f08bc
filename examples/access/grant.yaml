# The owner's consent.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicGrant
metadata:
  name: orders-for-team-b
  namespace: team-a
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  topics: [team-a.orders]
  namespaces: [team-b]
  operations: [Read]
