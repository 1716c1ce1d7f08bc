# promtool test rules deploy/alerts.test.yaml
rule_files: [helm/topickeeper/files/alerts.yaml]
tests:
  - name: each alert fires on its trouble, once for two replicas
    interval: 1m
    input_series:
      - {series: 'topickeeper_watch_failing{job="topickeeper/topickeeper",kind="KafkaTopic",namespace="a"}', values: 1+0x70}
      - {series: 'topickeeper_topics{job="topickeeper/topickeeper",pod="1",namespace="a",reason="KafkaError"}', values: 1+0x70}
      - {series: 'topickeeper_topics{job="topickeeper/topickeeper",pod="2",namespace="a",reason="KafkaError"}', values: 1+0x70}
      - {series: 'topickeeper_deletions_pending{job="topickeeper/topickeeper",namespace="a"}', values: 5+0x70}
      - {series: 'topickeeper_queue_wait_seconds_bucket{job="topickeeper/topickeeper",le="65.536"}', values: 0+0x70}
      - {series: 'topickeeper_queue_wait_seconds_bucket{job="topickeeper/topickeeper",le="+Inf"}', values: 0+10x70}
      - {series: 'topickeeper_unlabelled_resources{job="topickeeper/topickeeper",kind="KafkaTopicPolicy"}', values: 1+0x70}
      - {series: 'topickeeper_quota_used{job="topickeeper/topickeeper",prefix="a.",resource="topics"}', values: 10+0x70}
      - {series: 'topickeeper_quota_limit{job="topickeeper/topickeeper",prefix="a.",resource="topics"}', values: 10+0x70}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples: [{labels: "{}", value: 7}]
  - name: a tenant's own mistakes, and a shut-out namespace, page nobody
    interval: 1m
    input_series:
      - {series: 'topickeeper_queue_depth{job="topickeeper/topickeeper"}', values: 0+0x70}
      - {series: 'topickeeper_topics{job="topickeeper/topickeeper",namespace="a",reason="PolicyViolation"}', values: 9+0x70}
      - {series: 'topickeeper_deletions_pending{job="topickeeper/topickeeper",namespace="a"}', values: 1+0x70}
      - {series: 'topickeeper_quota_used{job="topickeeper/topickeeper",prefix="a.",resource="topics"}', values: 1+0x70}
      - {series: 'topickeeper_quota_limit{job="topickeeper/topickeeper",prefix="a.",resource="topics"}', values: 0+0x70}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 65m
        exp_samples: []
  - name: one topic in the trash that is in use, until it is taken back
    interval: 1m
    input_series:
      - {series: 'topickeeper_queue_depth{job="topickeeper/topickeeper"}', values: 0+0x70}
      - {series: 'topickeeper_trash_topics_in_use{job="topickeeper/topickeeper",pod="1",namespace="a"}', values: 1+0x9 stale}
      - {series: 'topickeeper_trash_topics_in_use{job="topickeeper/topickeeper",pod="2",namespace="a"}', values: 1+0x9 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{alertname="TopickeeperTrashInUse"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples: []
  - name: one team's prune
    interval: 1m
    input_series:
      - {series: 'topickeeper_queue_depth{job="topickeeper/topickeeper"}', values: 0+0x70}
      - {series: 'topickeeper_trash_topics_new{job="topickeeper/topickeeper",namespace="a"}', values: 1+0x4 5+0x9}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples: [{labels: '{alertname="TopickeeperTrashFilling"}', value: 1}]
  - name: a prune across teams
    interval: 1m
    input_series:
      - {series: 'topickeeper_queue_depth{job="topickeeper/topickeeper"}', values: 0+0x70}
      - {series: 'topickeeper_trash_topics_new{job="topickeeper/topickeeper",namespace="a"}', values: 4+0x9}
      - {series: 'topickeeper_trash_topics_new{job="topickeeper/topickeeper",namespace="b"}', values: 4+0x9}
      - {series: 'topickeeper_trash_topics_new{job="topickeeper/topickeeper",namespace="c"}', values: 4+0x9}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{alertname="TopickeeperTrashFilling"}', value: 1}]
  - name: three replicas do not make many of a few
    interval: 1m
    input_series:
      - {series: 'topickeeper_queue_depth{job="topickeeper/topickeeper"}', values: 0+0x70}
      - {series: 'topickeeper_trash_topics_new{job="topickeeper/topickeeper",pod="1",namespace="a"}', values: 4+0x9}
      - {series: 'topickeeper_trash_topics_new{job="topickeeper/topickeeper",pod="2",namespace="a"}', values: 4+0x9}
      - {series: 'topickeeper_trash_topics_new{job="topickeeper/topickeeper",pod="3",namespace="a"}', values: 4+0x9}
      - {series: 'topickeeper_trash_available{job="topickeeper/topickeeper"}', values: 1+0x70}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples: []
  - name: a topic that a policy holds, and an operator with no trash
    interval: 1m
    input_series:
      - {series: 'topickeeper_queue_depth{job="topickeeper/topickeeper"}', values: 0+0x70}
      - {series: 'topickeeper_trash_topics_held{job="topickeeper/topickeeper",namespace="a",reason="Retain"}', values: 1+0x70}
      - {series: 'topickeeper_trash_topics_held{job="topickeeper/topickeeper",namespace="a",reason="InUse"}', values: 1+0x70}
      - {series: 'topickeeper_trash_available{job="topickeeper/topickeeper"}', values: 0+0x70}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples: [{labels: '{alertname="TopickeeperNoTrash"}', value: 1}, {labels: '{alertname="TopickeeperTrashHeld"}', value: 1}]
  - name: a certificate that cannot be renewed, a short one that can, a CA near its end, and an orphan
    interval: 1m
    input_series:
      - {series: 'topickeeper_queue_depth{job="topickeeper/topickeeper"}', values: 0+0x70}
      - {series: 'topickeeper_user_certificate_expiry_timestamp_seconds{job="topickeeper/topickeeper",namespace="a"}', values: 500000+0x70}
      - {series: 'topickeeper_users{job="topickeeper/topickeeper",namespace="a",reason="ReconciliationPaused"}', values: 1+0x70}
      - {series: 'topickeeper_user_certificate_expiry_timestamp_seconds{job="topickeeper/topickeeper",namespace="b"}', values: 500000+0x70}
      - {series: 'topickeeper_users{job="topickeeper/topickeeper",namespace="b",reason="Ready"}', values: 1+0x70}
      - {series: 'topickeeper_clients_ca_expiry_timestamp_seconds{job="topickeeper/topickeeper"}', values: 1000000+0x70}
      - {series: 'topickeeper_orphaned_users{job="topickeeper/topickeeper",namespace="a"}', values: 1+0x70}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="TopickeeperUserCertificateExpiring"}', value: 1}
          - {labels: '{alertname="TopickeeperClientsCaExpiring"}', value: 1}
          - {labels: '{alertname="TopickeeperOrphanedUsers"}', value: 1}
