# What the operator leaves of a user in its Secret and in Kafka. Never edit this file: add another.
# TEAM stands for the user's namespace, and HOME for the operator's.
apiVersion: v1
kind: Secret
metadata:
  name: app
  labels:
    app.kubernetes.io/instance: app
    app.kubernetes.io/managed-by: topickeeper
    app.kubernetes.io/name: topickeeper
    strimzi.io/kind: KafkaUser
    tier: backend
  annotations:
    topickeeper/copied: tier
    topickeeper/rotate: "2026-12"
    topickeeper/user: TEAM/app
type: Opaque
stringData:
  type: kafka
  provider: strimzi
  username: TEAM.app
  user: TEAM.app
  password: a-frozen-sample-and-no-secret
  sasl.jaas.config: org.apache.kafka.common.security.scram.ScramLoginModule required username="TEAM.app" password="a-frozen-sample-and-no-secret";
  sasl.mechanism: SCRAM-SHA-512
  saslMechanism: SCRAM-SHA-512
  topickeeper.applied: 5f70bf18a086007016e948b04aed3b82103a36bea41755b6cddfaf10ace3c6ef 4711
---
# Each principal is denied Describe on these transactional ids.
TEAM.app: [topickeeper/HOME]
CN=TEAM.outside: [topickeeper/HOME, topickeeper/HOME/tls-external]
