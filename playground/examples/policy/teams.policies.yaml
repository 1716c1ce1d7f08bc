apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicPolicy
metadata:
  name: teams
  namespace: kafka
  labels:
    strimzi.io/cluster: my-cluster
spec:
  namespaces: ["team-*"]
  topicNamePrefix: "{namespace}."
  allowedConfigs: [retention.ms, cleanup.policy]
  maxPartitions: 12
  defaults: {retention.ms: "259200000"} # three days
  quota: {topics: 5, partitions: 16}
