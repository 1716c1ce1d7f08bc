apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicPolicy
metadata:
  name: teams
  namespace: kafka
  labels:
    strimzi.io/cluster: my-cluster
spec:
  namespaces: ["team-*"]
  exceptions:
    - topics: [team-a.ledger]
      rules: [config-bounds]
      reason: kept by law
  modules:
    - name: retention
      source: builtin:config-bounds
      settings:
        configs:
          retention.ms: {max: 30d}
