# Generated from the types in host/core. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kafkatopicpolicies.kafka.strimzi.io
  labels:
    app.kubernetes.io/name: topickeeper
spec:
  group: kafka.strimzi.io
  scope: Namespaced
  names:
    kind: KafkaTopicPolicy
    listKind: KafkaTopicPolicyList
    singular: kafkatopicpolicy
    plural: kafkatopicpolicies
    shortNames:
    - ktp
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
    - name: Namespaces
      type: string
      jsonPath: .spec.namespaces
    - name: Prefix
      type: string
      jsonPath: .status.topicNamePrefix
    - name: Mode
      type: string
      jsonPath: .spec.mode
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    schema:
      openAPIV3Schema:
        type: object
        description: Names and limits for KafkaTopics.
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
              namespaces:
                type: array
                items:
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9*?]([-a-z0-9*?]*[a-z0-9*?])?$
                description: "Makes this a platform policy for these namespaces: names, or globs with * and ?. Allowed only in the operator's own namespace. For the home namespace, a glob counts only where it makes deletion safer."
                minItems: 1
                maxItems: 1000
              topicNamePrefix:
                type: string
                description: >-
                  What every Kafka name starts with. {namespace} stands for the namespace's name.
                  The default is "{namespace}.". A namespace policy may only extend the prefix
                  that it already has.
                maxLength: 200
                pattern: ^([a-zA-Z0-9._-]|\{namespace\})*$
              reservedPrefixes:
                type: array
                items:
                  type: string
                  maxLength: 249
                  pattern: ^[a-zA-Z0-9._-]+$
                description: >-
                  Kafka names that start with one of these are given to no tenant. Platform
                  policies only.
                maxItems: 1000
              ownedTopics:
                type: array
                items:
                  type: string
                  maxLength: 249
                  pattern: ^[a-zA-Z0-9._-]+\*?$
                description: "Kafka names that these namespaces own beside their prefix: exact names, or prefixes that end in *. An exact name beats any prefix. Platform policies that list namespaces by name only."
                maxItems: 1000
              exceptions:
                type: array
                items:
                  type: object
                  properties:
                    topics:
                      description: Kafka names, or prefixes that end in *.
                      type: array
                      items:
                        type: string
                        maxLength: 249
                        pattern: ^[a-zA-Z0-9._-]+\*?$
                      minItems: 1
                      maxItems: 1000
                    rules:
                      description: The rules, as a refusal names them, such as max-partitions.
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 253
                      minItems: 1
                      maxItems: 100
                    reason:
                      description: Why. It is shown in each warning.
                      type: string
                      minLength: 1
                      maxLength: 300
                  required:
                  - topics
                  - rules
                  - reason
                description: >-
                  Turns some rules' refusals into warnings for some topics, whichever policy has
                  the rule. Ownership is never lifted. Platform policies only.
                maxItems: 1000
              allowedConfigs:
                type: array
                items:
                  type: string
                description: >-
                  The config keys that a KafkaTopic may set. Unset allows all, and an empty list
                  none.
                maxItems: 1000
              maxPartitions:
                type: integer
                minimum: 1
                description: >-
                  The most partitions that one topic may have. For a tenant it is 1000 unless a
                  platform policy sets it.
                maximum: 2147483647
              maxReplicas:
                type: integer
                minimum: 1
                description: The most replicas that one topic may have.
                maximum: 32767
              defaults:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                description: Config values for the keys that a KafkaTopic leaves out.
              defaultPartitions:
                type: integer
                minimum: 1
                description: Partitions for a new topic that names no number. Running topics are not changed.
                maximum: 2147483647
              defaultReplicas:
                type: integer
                minimum: 1
                description: Replicas for a new topic that names no number. Running topics are not changed.
                maximum: 32767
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
                description: Limits on the sum of all the Kafka topics that the tenant owns, managed or not.
              users:
                type: object
                properties:
                  max:
                    type: integer
                    minimum: 0
                    description: The most KafkaUsers that the tenant may have. Running ones are not affected.
                  authentication:
                    type: array
                    items:
                      type: string
                      enum:
                      - scram-sha-512
                      - tls
                      - tls-external
                      - none
                    description: The ways in which they may log in. Unset allows all but tls-external.
                  topicAdmin:
                    type: boolean
                    description: >-
                      Lets them have Create and Delete on their topics, which get round policies and
                      the trash.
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
                    description: Each user's default, and its most.
                description: >-
                  What the KafkaUsers of these namespaces may ask for, under --users. Platform
                  policies only.
              deletion:
                type: string
                enum:
                - Delete
                - Retain
                description: "What deleting a KafkaTopic does to its topic: Delete (the default) or Retain."
              deletionDelay:
                type: string
                maxLength: 32
                pattern: ^(0|([0-9]+[dhms])+)$
                description: >-
                  How long a topic stays in the trash after its KafkaTopic is deleted, such as
                  90s, 1h30m or 7d. The default is 72h, and 0s deletes at once.
              allowShorterRetention:
                type: boolean
                description: "Lets any change that discards records go ahead: one that a default, an adoption or a dropped key brings, and a drastic one that is not confirmed. Only a platform policy can turn it on."
              mode:
                type: string
                enum:
                - Enforce
                - Audit
                description: >-
                  Enforce (the default), or Audit, which turns this policy's refusals into
                  warnings. Its defaults then change no running topic. Ownership of names is always
                  enforced.
              modules:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: What statuses call this module.
                      type: string
                      minLength: 1
                      maxLength: 63
                    source:
                      description: >-
                        builtin:NAME, configmap:NAME/KEY (in the operator's namespace), file:NAME (in
                        --module-dir) or oci://REGISTRY/REPOSITORY:TAG.
                      type: string
                      maxLength: 1024
                      pattern: ^(builtin:|configmap:|file:|oci://).+$
                    sha256:
                      description: The SHA-256 of the .wasm file, in hex. Required for oci://.
                      type: string
                      pattern: ^[0-9a-fA-F]{64}$
                    settings:
                      description: Given to the module, which checks them when the policy is loaded.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    mode:
                      description: >-
                        Enforce (the default), or Audit, which turns this module's refusals into
                        warnings.
                      type: string
                      enum:
                      - Enforce
                      - Audit
                  required:
                  - name
                  - source
                  x-kubernetes-validations:
                  - rule: "!self.source.startsWith('oci://') || has(self.sha256)"
                    message: an oci:// source needs sha256
                description: >-
                  WebAssembly components that name and review topics, in this order. A namespace
                  policy may use only built-in ones.
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
            description: What the KafkaTopics of a namespace are called, and what they may ask for.
            x-kubernetes-validations:
            - rule: "!has(self.defaultPartitions) || !has(self.maxPartitions) || self.defaultPartitions <= self.maxPartitions"
              message: defaultPartitions must not be above maxPartitions
            - rule: "!has(self.defaultReplicas) || !has(self.maxReplicas) || self.defaultReplicas <= self.maxReplicas"
              message: defaultReplicas must not be above maxReplicas
            - rule: "!has(self.ownedTopics) || !has(self.namespaces) || self.namespaces.all(n, !n.contains('*') && !n.contains('?'))"
              message: ownedTopics needs namespaces that are listed by name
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
                description: Ready says whether the policy is in force, and if not, why.
              observedGeneration:
                type: integer
                description: The generation that this status describes.
              topicNamePrefix:
                type: string
                description: >-
                  The prefix that new topics get in the policy's namespace. For a platform
                  policy, the prefix that it gives.
              modules:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: Its name in spec.modules.
                      type: string
                    sha256:
                      description: The SHA-256 of the .wasm file that runs.
                      type: string
                  required:
                  - name
                  - sha256
                description: The modules that are loaded.
              usage:
                type: array
                items:
                  type: object
                  properties:
                    prefix:
                      description: The tenant's prefix.
                      type: string
                    topics:
                      description: The Kafka topics that it owns, managed or not.
                      type: integer
                      minimum: 0
                    partitions:
                      description: Their partitions.
                      type: integer
                      minimum: 0
                    bytes:
                      description: What they count as under a quota on bytes, or "unlimited".
                      type: string
                  required:
                  - prefix
                  - topics
                  - partitions
                description: >-
                  The quota use of each governed tenant that has a quota, for the first 100
                  prefixes.
              audit:
                type: object
                properties:
                  topics:
                    type: integer
                    minimum: 0
                    description: The KafkaTopics that break one of its audited rules.
                  rules:
                    type: array
                    items:
                      type: object
                      properties:
                        rule:
                          description: As a warning names it.
                          type: string
                        topics:
                          description: The KafkaTopics that break it.
                          type: integer
                          minimum: 0
                      required:
                      - rule
                      - topics
                    description: The 100 rules that are broken most.
                required:
                - topics
                description: >-
                  What it would refuse if it enforced. Only where it, or one of its modules, is
                  in mode Audit.
            description: What the operator made of the policy.
