# Frozen: a file of cases with every key of release 0.1. Add files beside it, and never edit this one.
# The expectations depend on the values given, so a key that is ignored fails a case.
module: ../../../../../guest-modules/released/policy-1.0.0.wasm
settings: {maxPartitions: 6, maxReplicas: 3}
cases:
  - name: the prefix comes from the namespace
    topic:
      apiVersion: kafka.strimzi.io/v1
      kind: KafkaTopic
      metadata: {namespace: team-a, name: orders, annotations: {example.com/owner: payments}}
      spec: {partitions: 6, replicas: 3}
    expect: {name: team-a.orders, findings: []}

  - name: a case has a prefix and settings of its own
    prefix: shop-
    settings: {defaults: {retention.ms: "1000"}}
    topic: {metadata: {name: orders}}
    expect: {name: shop-orders, defaults: {retention.ms: 1000}}

  - name: what the topic leaves out is the broker's
    broker: {partitions: 7, replicas: 4}
    topic: {metadata: {name: orders}, spec: {topicName: default.exact}}
    expect:
      name: default.exact
      findings:
        - {severity: refuse, rule: max-replicas, field: spec.replicas, message: 4 replicas}
        - {rule: max-partitions, message: 7 partitions}

  - name: a live topic has its own counts
    live: {partitions: 8, replicas: 5}
    topic: {metadata: {name: orders}}
    expect:
      findings: [{message: 8 partitions}, {message: 5 replicas}]

  - name: offline, what is unknown only warns
    offline: true
    topic: {metadata: {name: orders}, spec: {replicas: 1}}
    expect:
      findings: [{severity: warn, rule: max-partitions}]

  - name: settings alone
    settings: {maxPartition: 6}
    expect:
      settingsProblems: [maxPartition]
---
module: builtin:durability
settings: {spareReplicas: 1}
cases:
  - name: a broker's config
    broker: {config: {min.insync.replicas: 3}}
    topic: {metadata: {name: orders}, spec: {replicas: 3}}
    expect:
      findings: [{message: needs 4 replicas}]

  - name: a live config, and a written one
    live: {replicas: 3, config: {min.insync.replicas: 2}}
    topic: {metadata: {name: orders}, spec: {replicas: 2, config: {min.insync.replicas: 2}}}
    expect:
      findings: [{rule: spare-replicas, field: spec.replicas}]
---
module: builtin:name-template
settings: {template: "{domain}.{name}"}
cases:
  - name: labels
    topic: {metadata: {name: orders, labels: {domain: payments}}}
    expect: {name: default.payments.orders}
---
module: ../../../../../guest-modules/built/unruly.wasm
settings: {act: fail, text: no luck}
cases:
  - name: no verdict
    topic: {metadata: {name: orders}}
    expect: {error: no luck}
