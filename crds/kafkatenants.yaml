# Generated from the types in host/core. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kafkatenants.kafka.strimzi.io
  labels:
    app.kubernetes.io/name: topickeeper
spec:
  group: kafka.strimzi.io
  scope: Namespaced
  names:
    kind: KafkaTenant
    listKind: KafkaTenantList
    singular: kafkatenant
    plural: kafkatenants
    shortNames:
    - ktn
    categories:
    - strimzi
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Prefix
      type: string
      jsonPath: .status.topicNamePrefix
    - name: Topics
      type: integer
      jsonPath: .status.usage.topics
    - name: Partitions
      type: integer
      jsonPath: .status.usage.partitions
    - name: Bytes on disk
      type: integer
      jsonPath: .status.usage.sizeBytes
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          What the operator tells a tenant about its namespace. Only the operator writes
          it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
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
                description: Ready says whether the namespace can have new topics, and if not, why.
              operator:
                type: object
                properties:
                  namespace:
                    type: string
                    description: Where it runs, and where the platform's policies are.
                  clusterNamespace:
                    type: string
                    description: Where the Kafka cluster lives.
                  homeNamespace:
                    type: string
                    description: The namespace whose topics get no prefix.
                  labels:
                    type: object
                    description: The labels that a resource needs for the operator to take it.
                    additionalProperties:
                      type: string
                  watchesAllNamespaces:
                    type: boolean
                    description: Whether it watches every namespace, and not a list.
                  trustsNamespacePolicies:
                    type: boolean
                    description: Whether a namespace's own policies count as the platform's.
                  alterableConfigs:
                    type: array
                    items:
                      type: string
                    description: The only config keys that it changes on a running topic. Absent means all.
                  cruiseControl:
                    type: boolean
                    description: Whether Cruise Control changes replica counts for it.
                description: The operator that serves this namespace.
              topicNamePrefix:
                type: string
                description: >-
                  What the names of new topics start with. Absent when the namespace has no
                  prefix to use.
              admitted:
                type: boolean
                description: Whether it may adopt topics that exist already.
              ownedTopics:
                type: array
                items:
                  type: string
                description: The Kafka names, and prefixes that end in *, that it owns beside its prefix.
              reservedPrefixes:
                type: array
                items:
                  type: string
                description: The reserved prefixes that take names from it.
              limits:
                type: object
                properties:
                  maxPartitions:
                    type: integer
                    minimum: 0
                    description: The most partitions of one topic.
                  maxReplicas:
                    type: integer
                    minimum: 0
                    description: The most replicas of one topic.
                  allowedConfigs:
                    type: array
                    items:
                      type: string
                    description: The config keys that a KafkaTopic may set. Absent allows all.
                description: The strictest of the limits that are enforced on each topic.
              defaults:
                type: object
                properties:
                  partitions:
                    type: integer
                    minimum: 0
                    description: Absent leaves it to the broker.
                  replicas:
                    type: integer
                    minimum: 0
                    description: Absent leaves it to the broker.
                  config:
                    type: object
                    description: Config values by key.
                    additionalProperties:
                      type: string
                description: What a new topic gets where it says nothing. Modules may add to it.
              modules:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: Its name in its policy.
                      type: string
                    source:
                      description: Where it comes from.
                      type: string
                    policy:
                      description: The policy that has it, as NAMESPACE/NAME.
                      type: string
                    mode:
                      description: Under Audit its refusals are warnings.
                      type: string
                      enum:
                      - Enforce
                      - Audit
                  required:
                  - name
                  - source
                  - policy
                  - mode
                description: The modules that name and review its topics, in order.
              quota:
                type: object
                properties:
                  topics:
                    type: integer
                    minimum: 0
                    description: The most topics. 0 shuts the namespace out.
                  partitions:
                    type: integer
                    minimum: 0
                    description: The most partitions, summed over the topics.
                  bytes:
                    x-kubernetes-int-or-string: true
                    pattern: ^[0-9]+(\.[0-9]+)?(k|[MGTPE]|[KMGTPE]i)?$
                    description: >-
                      The most of retention.bytes x partitions x replicas, summed over the topics,
                      such as 2Ti. A compacted topic counts by its size on disk. Any other with unlimited
                      retention.bytes is over any quota.
                description: The lowest of the quotas that are enforced.
              usage:
                type: object
                properties:
                  reportedAt:
                    type: string
                    description: >-
                      When Kafka gave these figures, in RFC 3339. They stay while they hold, and
                      sizes that have moved by less than a tenth stay for an hour.
                  topics:
                    type: integer
                    minimum: 0
                    description: The Kafka topics that it owns, managed or not.
                  partitions:
                    type: integer
                    minimum: 0
                    description: Their partitions.
                  sizeBytes:
                    type: integer
                    minimum: 0
                    description: Their size on disk, with all replicas. Absent where Kafka does not say.
                  bytes:
                    type: string
                    description: What they count as under a quota on bytes, or "unlimited".
                  byTopic:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          description: The name in Kafka.
                          type: string
                        partitions:
                          description: How many it has.
                          type: integer
                          minimum: 0
                        replicas:
                          description: The lowest count among its partitions.
                          type: integer
                          minimum: 0
                        sizeBytes:
                          description: Its size on disk, with all replicas. Absent where Kafka does not say.
                          type: integer
                          minimum: 0
                        retentionBytes:
                          description: Its retention.bytes, where a quota counts it by that.
                          type: integer
                          minimum: 0
                        compacted:
                          description: True where a quota counts it by its size.
                          type: boolean
                        heldElsewhere:
                          description: True when a KafkaTopic in another namespace has it.
                          type: boolean
                    description: Those of them that this namespace has, or could adopt.
                description: What the tenant has in Kafka, with the namespaces that share its prefix.
              deletion:
                type: string
                enum:
                - Delete
                - Retain
                description: What deleting a KafkaTopic does to its topic.
              deletionDelay:
                type: string
                maxLength: 32
                pattern: ^(0|([0-9]+[dhms])+)$
                description: How long a deleted topic stays in the trash.
              trash:
                type: array
                items:
                  type: object
                  properties:
                    topicName:
                      description: The name in Kafka.
                      type: string
                    topicId:
                      description: The topic's id.
                      type: string
                    entry:
                      description: The name of its DeletedKafkaTopic, in the operator's namespace.
                      type: string
                    resource:
                      description: The name that its KafkaTopic had.
                      type: string
                    spec:
                      description: The spec that its KafkaTopic had.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    deletedAt:
                      description: When it came into the trash, in RFC 3339.
                      type: string
                    due:
                      description: When it is deleted, unless it is in use. Without this it stays.
                      type: string
                    inUse:
                      description: Whether clients still read or write it.
                      type: boolean
                    held:
                      description: Why it outlasts its due time.
                      type: string
                  required:
                  - topicName
                  - topicId
                  - entry
                  - resource
                  - spec
                  - deletedAt
                  - inUse
                description: Its topics in the trash. Applying a KafkaTopic again takes one back.
              grants:
                type: array
                items:
                  type: object
                  properties:
                    namespace:
                      description: The owner's namespace.
                      type: string
                    name:
                      description: The KafkaTopicGrant there.
                      type: string
                    topics:
                      description: Kafka names, and prefixes that end in *.
                      type: array
                      items:
                        type: string
                    operations:
                      description: What this namespace's KafkaUsers may ask for on them.
                      type: array
                      items:
                        type: string
                        enum:
                        - Read
                        - Write
                description: The topics that other namespaces have granted to it.
              policies:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: Its name, in the operator's namespace.
                      type: string
                    spec:
                      description: >-
                        Its spec, less what speaks of other tenants, and less the modules that are not
                        built in.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    error:
                      description: Why it is not in force.
                      type: string
                  required:
                  - name
                  - spec
                description: The platform's policies, as far as they concern this namespace.
              truncated:
                type: array
                items:
                  type: string
                description: The lists of this status that were too long, and are cut short.
            description: The rules that hold for this namespace, and what its tenant has in Kafka.
