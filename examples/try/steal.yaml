# Team A names team B's topic. The operator refuses, and deleting this resource deletes nothing.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: steal
  namespace: team-a
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  partitions: 1
  topicName: team-b.orders
