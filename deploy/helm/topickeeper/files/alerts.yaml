# Prometheus rules. The chart puts its own PodMonitor's job, NAMESPACE/RELEASE, in place of this one.
groups:
  - name: topickeeper
    rules:
      - alert: TopickeeperDown
        expr: absent(topickeeper_queue_depth{job="topickeeper/topickeeper"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No replica of the operator is running"
      - alert: TopickeeperWatchFailing
        expr: max by (job, kind, namespace) (topickeeper_watch_failing{job="topickeeper/topickeeper"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The operator cannot list {{ $labels.kind }} in {{ $labels.namespace }}"
      - alert: TopickeeperTopicsFailing
        expr: max by (job, namespace, reason) (topickeeper_topics{job="topickeeper/topickeeper", reason=~"KafkaError|PolicyError|InternalError"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} topics in {{ $labels.namespace }} have {{ $labels.reason }}"
      - alert: TopickeeperDeletionsPending
        expr: max by (job, namespace) (topickeeper_deletions_pending{job="topickeeper/topickeeper"}) >= 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} topics of {{ $labels.namespace }} are about to be deleted; topickeeper release saves them"
      - alert: TopickeeperTrashInUse
        expr: max by (job, namespace) (topickeeper_trash_topics_in_use{job="topickeeper/topickeeper"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Clients still use {{ $value }} deleted topics of {{ $labels.namespace }}; applying their KafkaTopics again takes them back"
      - alert: TopickeeperTrashFilling
        expr: >-
          sum by (job) (max by (job, namespace) (topickeeper_trash_topics_new{job="topickeeper/topickeeper"})) >= 10
          or max by (job) (topickeeper_trash_topics_new{job="topickeeper/topickeeper"}) >= 5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} topics went to the trash within an hour; topickeeper trash lists them"
      - alert: TopickeeperTrashHeld
        expr: max by (job, namespace, reason) (topickeeper_trash_topics_held{job="topickeeper/topickeeper", reason!="InUse"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} deleted topics of {{ $labels.namespace }} outlast their due time, for the reason {{ $labels.reason }}"
      - alert: TopickeeperNoTrash
        expr: max by (job) (topickeeper_trash_available{job="topickeeper/topickeeper"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The operator lacks the trash's CRD or the right to it; topickeeper doctor says which"
      - alert: TopickeeperQueueSlow
        expr: histogram_quantile(0.9, sum by (job, le) (rate(topickeeper_queue_wait_seconds_bucket{job="topickeeper/topickeeper"}[10m]))) > 60
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Resources wait more than a minute for their turn"
      - alert: TopickeeperPolicyIgnored
        expr: max by (job) (topickeeper_unlabelled_resources{job="topickeeper/topickeeper", kind="KafkaTopicPolicy"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A policy lacks the label strimzi.io/cluster-namespace, and is not enforced"
      - alert: TopickeeperQuotaNearlyFull
        expr: max by (job, prefix, resource) (topickeeper_quota_used{job="topickeeper/topickeeper"} / (topickeeper_quota_limit{job="topickeeper/topickeeper"} > 0)) > 0.9
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.prefix }} has used {{ $value | humanizePercentage }} of its {{ $labels.resource }}"
      - alert: TopickeeperUserCertificateExpiring
        expr: min by (job, namespace) (topickeeper_user_certificate_expiry_timestamp_seconds{job="topickeeper/topickeeper"}) - time() < 7 * 86400 and on (job, namespace) topickeeper_users{job="topickeeper/topickeeper", reason!="Ready"} > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A user's certificate in {{ $labels.namespace }} ends within a week, and may not be renewed"
      - alert: TopickeeperClientsCaExpiring
        expr: min by (job) (topickeeper_clients_ca_expiry_timestamp_seconds{job="topickeeper/topickeeper"}) - time() < 14 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The CA that signs users' certificates ends within two weeks"
      - alert: TopickeeperOrphanedUsers
        expr: max by (job, namespace) (topickeeper_orphaned_users{job="topickeeper/topickeeper"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} users of {{ $labels.namespace }} can still log in to Kafka, though their KafkaUsers have gone"
