# v1 has no `type: oauth`, so this needs a decision.
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaBridge
metadata:
  name: partner-bridge
spec:
  replicas: 2
  bootstrapServers: my-cluster-kafka-bootstrap:9093
  http:
    port: 8080
  authentication:
    type: oauth
    tokenEndpointUri: https://sso.example/token
    clientId: partner-bridge
    clientSecret:
      secretName: bridge-oauth
      key: secret
