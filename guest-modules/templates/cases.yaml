# `topickeeper policy test` runs these cases through the operator's own sandbox.
settings:
  domains: [payments, search]

cases:
  - name: a topic is named after its domain
    topic:
      metadata: {namespace: team-a, name: orders, labels: {domain: payments}}
    expect:
      name: team-a.payments.orders

  - name: a topic needs a known domain
    topic:
      metadata: {namespace: team-a, name: orders, labels: {domain: travel}}
    expect:
      findings:
        - severity: refuse
          rule: domain
          field: metadata.labels.domain
          message: payments or search

  - name: spec.topicName is no way around the convention
    topic:
      metadata: {namespace: team-a, name: orders, labels: {domain: search}}
      spec: {topicName: team-a.orders}
    expect:
      findings:
        - {severity: refuse, rule: convention, message: team-a.search.orders}

  - name: keeping data for ever draws a warning
    topic:
      metadata: {namespace: team-a, name: audit, labels: {domain: payments}}
      spec:
        config: {retention.ms: -1}
    expect:
      name: team-a.payments.audit
      findings:
        - {severity: warn, rule: retention, field: spec.config.retention.ms}

  - name: the settings must list a domain
    settings: {domains: []}
    expect:
      settingsProblems: [at least one domain]
