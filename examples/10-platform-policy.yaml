# The platform team's rules. Being in the operator's own namespace makes this a platform policy.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicPolicy
metadata:
  name: teams
  namespace: kafka
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  namespaces: ["team-*"]
  topicNamePrefix: "{namespace}."
  allowedConfigs: [retention.ms, cleanup.policy]
  maxPartitions: 12
  defaults:
    retention.ms: "259200000" # three days
