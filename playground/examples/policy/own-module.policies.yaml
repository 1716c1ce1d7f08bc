# Build a module, and drop its policy.wasm onto this page:
#   topickeeper policy new naming --lang rust
#   cd naming && topickeeper policy build
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicPolicy
metadata:
  name: naming
  namespace: kafka
  labels:
    strimzi.io/cluster: my-cluster
spec:
  namespaces: ["team-*"]
  modules:
    - name: naming
      source: file:policy.wasm
      settings: {domains: [payments, search]}
