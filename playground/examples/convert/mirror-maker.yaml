apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaMirrorMaker2
metadata:
  name: east-to-west
spec:
  replicas: 2
  connectCluster: west
  clusters:
    - alias: east
      bootstrapServers: kafka.east.example:9092 # takes the writes
    - alias: west
      bootstrapServers: kafka.west.example:9092 # the standby
  mirrors:
    - sourceCluster: east
      targetCluster: west
      topicsPattern: ".*"
      # Scratch topics are not worth the traffic.
      topicsBlacklistPattern: "tmp-.*"
      sourceConnector:
        tasksMax: 4
      heartbeatConnector: {}
