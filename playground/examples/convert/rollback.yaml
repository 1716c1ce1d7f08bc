# Strimzi 0.48 has these four settings under config.
apiVersion: kafka.strimzi.io/v1
kind: KafkaConnect
metadata:
  name: orders-connect
spec:
  replicas: 3
  bootstrapServers: my-cluster-kafka-bootstrap:9092
  groupId: orders-connect # shared by all workers
  offsetStorageTopic: connect-offsets
  configStorageTopic: connect-configs
  statusStorageTopic: connect-status
