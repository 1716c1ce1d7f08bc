# In Kafka this is team-a.shop. Its password and the brokers' address go into the Secret "shop".
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: shop
  namespace: team-a
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  authentication:
    type: scram-sha-512
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: team-a., patternType: prefix}
        operations: [Read, Write]
      - resource: {type: group, name: team-a., patternType: prefix}
        operations: [Read]
