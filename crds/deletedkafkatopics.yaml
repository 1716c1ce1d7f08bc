# Generated from the types in host/core. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deletedkafkatopics.kafka.strimzi.io
  labels:
    app.kubernetes.io/name: topickeeper
spec:
  group: kafka.strimzi.io
  scope: Namespaced
  names:
    kind: DeletedKafkaTopic
    listKind: DeletedKafkaTopicList
    singular: deletedkafkatopic
    plural: deletedkafkatopics
    shortNames:
    - dkt
    categories:
    - strimzi
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Topic
      type: string
      jsonPath: .spec.topicName
    - name: From namespace
      type: string
      jsonPath: .spec.manifest.metadata.namespace
    - name: From resource
      type: string
      jsonPath: .spec.manifest.metadata.name
    - name: Due
      type: string
      jsonPath: .spec.due
    - name: In use
      type: string
      jsonPath: .status.conditions[?(@.type=="InUse")].status
    - name: Held
      type: string
      jsonPath: .status.conditions[?(@.type=="Held")].reason
    schema:
      openAPIV3Schema:
        type: object
        description: A Kafka topic in the trash.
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
                description: The name in Kafka.
              topicId:
                type: string
                description: Only a topic with this id is deleted or taken back.
              clusterId:
                type: string
                description: The Kafka cluster that has the topic.
              resourceUid:
                type: string
                description: The uid that the KafkaTopic had.
              deletedAt:
                type: string
                description: When the topic came into the trash, in RFC 3339.
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$
              due:
                type: string
                description: When the topic is deleted, unless it is in use. Without this it stays.
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$
              delay:
                type: string
                maxLength: 32
                pattern: ^(0|([0-9]+[dhms])+)$
                description: For how long it must not have been written.
              manifest:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                description: The KafkaTopic, ready to be applied again.
            required:
            - topicName
            - topicId
            - clusterId
            - resourceUid
            - deletedAt
            - delay
            - manifest
            description: >-
              A Kafka topic whose KafkaTopic was deleted. Applying that again takes the topic
              back, and deleting this entry keeps the topic.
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
                  InUse says whether clients still read or write it, and Held why it outlasts its
                  due time.
              endOffset:
                type: integer
                minimum: 0
                description: The sum of its partitions' end offsets.
              lastWrite:
                type: string
                description: When that sum was last seen to have grown, in RFC 3339.
            description: What the operator last saw of the topic.
        required:
        - spec
