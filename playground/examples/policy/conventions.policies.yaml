apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicPolicy
metadata:
  name: conventions
  namespace: kafka
  labels:
    strimzi.io/cluster: my-cluster
spec:
  namespaces: ["team-*"]
  modules:
    - name: naming
      source: builtin:name-template
      settings:
        template: "{domain}.{name}.v{version}"
        defaults: {version: "1"}
    - name: retention
      source: builtin:config-bounds
      settings:
        configs:
          retention.ms: {min: 1h, max: 30d}
    - name: durability
      source: builtin:durability
      settings: {minReplicas: 3}
    - name: ownership
      source: builtin:required-labels
      mode: Audit # warns, and refuses nothing
      settings:
        labels: {owner: {}}
  defaults: {retention.ms: "604800000", min.insync.replicas: "2"}
