# Generated from the types in host/core. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kafkatopicgrants.kafka.strimzi.io
  labels:
    app.kubernetes.io/name: topickeeper
spec:
  group: kafka.strimzi.io
  scope: Namespaced
  names:
    kind: KafkaTopicGrant
    listKind: KafkaTopicGrantList
    singular: kafkatopicgrant
    plural: kafkatopicgrants
    shortNames:
    - ktg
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
    - name: Topics
      type: string
      jsonPath: .spec.topics
    - name: Namespaces
      type: string
      jsonPath: .spec.namespaces
    - name: Operations
      type: string
      jsonPath: .spec.operations
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    schema:
      openAPIV3Schema:
        type: object
        description: Shares topics with other namespaces.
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
              topics:
                type: array
                items:
                  type: string
                  maxLength: 249
                  pattern: ^[a-zA-Z0-9._-]+\*?$
                description: Kafka names, prefix included, or prefixes that end in *.
                minItems: 1
                maxItems: 100
              namespaces:
                type: array
                items:
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                description: Who may use them, by name. Their KafkaUsers still need a rule of their own.
                minItems: 1
                maxItems: 100
              operations:
                type: array
                items:
                  type: string
                  enum:
                  - Read
                  - Write
                description: Read (the default), Write, or both.
                minItems: 1
                maxItems: 100
            required:
            - topics
            - namespaces
            description: Lets the KafkaUsers of other namespaces use topics that this namespace owns.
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
                description: Ready, unless it names topics that are not this namespace's to grant.
              observedGeneration:
                type: integer
                description: The generation that this status describes.
            description: What the operator made of the resource.
        required:
        - spec
