# Edit this side. The result follows as you type.
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaConnect
metadata:
  name: orders-connect
spec:
  replicas: 3 # one for each zone
  bootstrapServers: my-cluster-kafka-bootstrap:9092
  config:
    # A new group id would start every connector afresh.
    group.id: orders-connect
    config.storage.topic: connect-configs
    status.storage.topic: connect-status
    offset.storage.topic: connect-offsets
    offset.flush.interval.ms: 10000
  tracing:
    type: jaeger
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaConnector
metadata:
  name: orders-archive
  labels:
    strimzi.io/cluster: orders-connect
spec:
  class: FileStreamSinkConnector
  pause: true # until the new volume is ready
  config:
    topics: orders
