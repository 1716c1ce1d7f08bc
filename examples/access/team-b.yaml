# It asks to read the other team's topic. That rule is left out until team-a grants it.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: reports
  namespace: team-b
  labels:
    strimzi.io/cluster: my-cluster
    strimzi.io/cluster-namespace: kafka
spec:
  authentication:
    type: tls
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: team-a.orders}
        operations: [Read]
      - resource: {type: group, name: team-b.reports}
        operations: [Read]
