# Generated from the types in host/core. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kafkausers.kafka.strimzi.io
  labels:
    app.kubernetes.io/name: topickeeper
spec:
  group: kafka.strimzi.io
  scope: Namespaced
  names:
    kind: KafkaUser
    listKind: KafkaUserList
    singular: kafkauser
    plural: kafkausers
    shortNames:
    - ku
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
    - name: Authentication
      type: string
      jsonPath: .spec.authentication.type
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Kafka name
      type: string
      jsonPath: .status.username
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    schema:
      openAPIV3Schema:
        type: object
        description: A user of Apache Kafka.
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
              authentication:
                type: object
                properties:
                  type:
                    type: string
                    enum:
                    - tls
                    - tls-external
                    - scram-sha-512
                    description: >-
                      scram-sha-512 gives a password, and tls a certificate. A tls-external user
                      brings its own.
                  password:
                    type: object
                    properties:
                      valueFrom:
                        type: object
                        properties:
                          secretKeyRef:
                            type: object
                            properties:
                              name:
                                type: string
                                description: The Secret's name.
                              key:
                                type: string
                                description: The entry's key.
                              optional:
                                type: boolean
                                description: Has no effect.
                            required:
                            - name
                            - key
                            description: An entry of a Secret in the user's namespace.
                        required:
                        - secretKeyRef
                        description: Where the password is.
                    required:
                    - valueFrom
                    description: "For scram-sha-512: takes the password from a Secret, and follows it."
                  validityDays:
                    type: integer
                    minimum: 1
                    description: "For tls: how long a certificate lasts. The default is 365."
                  renewalDays:
                    type: integer
                    minimum: 1
                    description: "For tls: how long before its end a certificate is renewed. The default is 30."
                required:
                - type
                description: Without it, the user gets no credentials.
              authorization:
                type: object
                properties:
                  type:
                    type: string
                    enum:
                    - simple
                    description: Always simple.
                  acls:
                    type: array
                    items:
                      type: object
                      properties:
                        type:
                          description: allow (the default) or deny.
                          type: string
                          enum:
                          - allow
                          - deny
                        resource:
                          description: What the rule is about.
                          type: object
                          properties:
                            type:
                              description: topic, group, transactionalId or cluster.
                              type: string
                              enum:
                              - topic
                              - group
                              - cluster
                              - transactionalId
                            name:
                              description: The exact name in Kafka, prefix included. A cluster needs none.
                              type: string
                            patternType:
                              description: literal (the default), or prefix for every name that starts so.
                              type: string
                              enum:
                              - prefix
                              - literal
                          required:
                          - type
                        host:
                          description: The client address that it holds for. The default is *, for any.
                          type: string
                        operations:
                          description: What it allows or denies.
                          type: array
                          items:
                            type: string
                            enum:
                            - Read
                            - Write
                            - Create
                            - Delete
                            - Alter
                            - Describe
                            - ClusterAction
                            - AlterConfigs
                            - DescribeConfigs
                            - IdempotentWrite
                            - All
                      required:
                      - resource
                      - operations
                    description: Its rules, at most 500.
                required:
                - type
                - acls
                description: Without it, the user may do nothing.
              quotas:
                type: object
                properties:
                  producerByteRate:
                    type: integer
                    minimum: 0
                    description: Bytes a second that it may send to each broker.
                  consumerByteRate:
                    type: integer
                    minimum: 0
                    description: Bytes a second that it may fetch from each broker.
                  requestPercentage:
                    type: integer
                    minimum: 0
                    description: Its share of a broker's threads, where 100 is one thread.
                  controllerMutationRate:
                    type: number
                    description: Partitions a second that it may create or delete.
                description: Limits on its traffic.
              template:
                type: object
                properties:
                  secret:
                    type: object
                    properties:
                      metadata:
                        type: object
                        properties:
                          labels:
                            type: object
                            description: Labels to add.
                            additionalProperties:
                              type: string
                          annotations:
                            type: object
                            description: Annotations to add.
                            additionalProperties:
                              type: string
                        description: Its labels and annotations.
                    description: The user's Secret.
                description: What to add to the user's Secret.
            description: How the user logs in, and what it may do.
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
                description: Ready or ReconciliationPaused first, then warnings.
              observedGeneration:
                type: integer
                description: The generation that this status describes.
              username:
                type: string
                description: Its name in Kafka.
              secret:
                type: string
                description: The Secret that holds its credentials.
            description: What the operator made of the resource.
        required:
        - spec
