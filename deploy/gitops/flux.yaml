# Health checks for Flux 2.5 or later, to add to a Kustomization's spec. See docs/guides/gitops.md.
spec:
  wait: true
  healthCheckExprs:
    - apiVersion: kafka.strimzi.io/v1
      kind: KafkaTopic
      inProgress: &inProgress >-
        !has(status.observedGeneration) || status.observedGeneration != metadata.generation
      failed: &failed >-
        status.conditions.exists(c, c.type in ['Stalled', 'NotReady'] && c.status == 'True')
      current: &current >-
        status.conditions.exists(c, c.type in ['Ready', 'Unmanaged', 'ReconciliationPaused'] && c.status == 'True')
    - apiVersion: kafka.strimzi.io/v1
      kind: KafkaTopicPolicy
      inProgress: *inProgress
      failed: *failed
      current: *current
    - apiVersion: kafka.strimzi.io/v1
      kind: KafkaUser
      inProgress: *inProgress
      failed: *failed
      current: *current
    - apiVersion: kafka.strimzi.io/v1
      kind: KafkaTopicGrant
      inProgress: *inProgress
      failed: *failed
      current: *current
