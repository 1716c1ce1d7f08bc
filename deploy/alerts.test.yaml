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
