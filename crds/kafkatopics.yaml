# Generated from the types in host/core. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kafkatopics.kafka.strimzi.io
  labels:
    app.kubernetes.io/name: topickeeper
spec:
  group: kafka.strimzi.io
  scope: Namespaced
  names:
    kind: KafkaTopic
    listKind: KafkaTopicList
    singular: kafkatopic
    plural: kafkatopics
    shortNames:
    - kt
    categories:
    - strimzi
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Cluster
      type: string
      jsonPath: .metadata.labels.strimzi\.io/cluster
    - name: Partitions
      type: integer
      jsonPath: .spec.partitions
    - name: Replication factor
      type: integer
      jsonPath: .spec.replicas
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Kafka name
      type: string
      jsonPath: .status.topicName
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    schema:
      openAPIV3Schema:
        type: object
        description: A topic in Apache Kafka.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              topicName:
                type: string
                description: >-
                  The exact name in Kafka, prefix included. Without it, the name is made from
                  metadata.name. It cannot change once the topic exists.
              partitions:
                type: integer
                minimum: 1
                description: How many partitions. It can grow, but not shrink.
              replicas:
                type: integer
                minimum: 1
                description: >-
                  How many copies of each partition. Changing it moves data, and lowering it
                  needs confirming.
                maximum: 32767
              config:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                description: >-
                  Kafka's topic configs, such as retention.ms. Overrides that are not listed are
                  removed.
            description: The topic that is wanted.
          status:
            type: object
            properties:
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type:
                      description: What the condition is about, such as Ready or Warning.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    lastTransitionTime:
                      description: When the status last flipped, in RFC 3339.
                      type: string
                    reason:
                      description: The cause in one word, for programs.
                      type: string
                    message:
                      description: The cause and its cure, for people.
                      type: string
                description: >-
                  Ready, ReconciliationPaused or Unmanaged first, then warnings and the deletion
                  policy.
              observedGeneration:
                type: integer
                description: The generation that this status describes.
              topicName:
                type: string
                description: The Kafka topic that the resource is bound to.
              topicId:
                type: string
                description: That topic's id. Only a topic with this id is deleted with the resource.
              replicasChange:
                type: object
                properties:
                  state:
                    type: string
                    enum:
                    - pending
                    - ongoing
                    description: pending until the change has begun, then ongoing.
                  targetReplicas:
                    type: integer
                    minimum: 0
                    description: The replica count that was asked for.
                  sessionId:
                    type: string
                    description: Cruise Control's id for the task.
                  message:
                    type: string
                    description: How far it has come, what it waits for, or what went wrong.
                description: A change of the replica count that is not finished yet.
            description: What the operator made of the resource.
        required:
        - spec
