apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicPolicy
metadata:
  name: teams
  namespace: kafka
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  namespaces: [payments, search]
  users:
    authentication: [scram-sha-512]
    quotas: {producerByteRate: 1048576} # each user's default, and its most
