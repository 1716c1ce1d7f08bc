# The written part of the ClusterServiceVersion. A test of host/install adds the version, the
# permissions and the Deployment, and writes bundle/manifests.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    capabilities: Basic Install
    categories: Streaming & Messaging
    description: Reconciles the KafkaTopics of many teams into one Kafka cluster
    operatorframework.io/suggested-namespace: topickeeper
    alm-examples: |-
      [{
        "apiVersion": "kafka.strimzi.io/v1",
        "kind": "KafkaTopicPolicy",
        "metadata": {"name": "limits", "labels": {"strimzi.io/cluster": "my-cluster"}},
        "spec": {"maxPartitions": 24}
      }]
spec:
  displayName: topickeeper
  description: |
    Each team keeps KafkaTopic resources in its own namespace. The platform team decides what those
    topics are called and what they may ask for, in YAML or in sandboxed WebAssembly.

    Name your Kafka cluster in the Subscription's `spec.config.env`, with `TOPICKEEPER_CLUSTER`,
    `TOPICKEEPER_CLUSTER_NAMESPACE` and `TOPICKEEPER_BOOTSTRAP_SERVERS`.

    The KafkaTopic CRD is Strimzi's, or the one in topickeeper's `crds/`. The operator waits for it.

    For KafkaUsers, apply the roles in topickeeper's `deploy/users.yaml`, and set `TOPICKEEPER_USERS`.
  keywords: [kafka, strimzi, topics, multi-tenancy]
  maturity: alpha
  minKubeVersion: 1.30.0
  provider:
    name: topickeeper
  installModes:
    - {type: OwnNamespace, supported: true}
    - {type: SingleNamespace, supported: true}
    - {type: MultiNamespace, supported: true}
    - {type: AllNamespaces, supported: true}
  # Owning the KafkaTopic CRD would clash with Strimzi's bundle, and OLM v1 refuses a requirement.
  customresourcedefinitions:
    owned:
      - name: kafkatopicpolicies.kafka.strimzi.io
        kind: KafkaTopicPolicy
        version: v1
        displayName: Kafka topic policy
        description: Names and limits for KafkaTopics
      - name: deletedkafkatopics.kafka.strimzi.io
        kind: DeletedKafkaTopic
        version: v1
        displayName: Deleted Kafka topic
        description: A topic in the trash, which applying its KafkaTopic again takes back
      - name: kafkatenants.kafka.strimzi.io
        kind: KafkaTenant
        version: v1
        displayName: Kafka tenant
        description: A namespace's rules, quota and use, as the operator reports them
      - name: kafkatopicgrants.kafka.strimzi.io
        kind: KafkaTopicGrant
        version: v1
        displayName: Kafka topic grant
        description: Shares topics with other namespaces, where users are turned on
