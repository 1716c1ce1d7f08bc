image:
  # What `./dev dist` builds. Push that image to a registry of yours, and name it here.
  repository: localhost/topickeeper
  # By default, the chart's appVersion.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The namespaces to watch, with a Role in each. Empty, or ["*"], watches all with a ClusterRole.
watchedNamespaces: []
# Deprecated. One namespace, as under Strimzi: it sets STRIMZI_NAMESPACE, so names get no prefix.
watchedNamespace: ""
# Globs to leave out when all namespaces are watched.
excludeNamespaces: []
# The namespace whose topics get no prefix. By default, the cluster namespace.
homeNamespace: ""

# The label strimzi.io/cluster that resources must carry. Empty takes every resource.
cluster: my-cluster
# Where the Kafka cluster and its Secrets live. By default, the release's namespace.
clusterNamespace: ""

kafka:
  # By default, the plaintext listener of a Strimzi cluster: CLUSTER-kafka-bootstrap.NAMESPACE.svc:9092.
  bootstrapServers: ""
  # PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL. By default, what the values below call for.
  securityProtocol: ""
  tls:
    # Secrets in the cluster namespace. The operator gets the right to read just these.
    caSecret: ""
    clientSecret: ""
    keyEntry: user.key
    certEntry: user.crt
  sasl:
    # plain, scram-sha-256, scram-sha-512, oauthbearer or aws-msk-iam
    mechanism: ""
    # For oauthbearer, the client's id and secret.
    username: ""
    # A Secret in the release's namespace.
    passwordSecret: ""
    passwordEntry: password
    oauth:
      tokenEndpoint: ""
      scope: ""
      audience: ""
      # Mounts a token of the ServiceAccount for this audience. Kafka gets it or, with a
      # tokenEndpoint, the issuer gets it in place of a secret.
      serviceAccountAudience: ""
    # For IRSA, put eks.amazonaws.com/role-arn in serviceAccount.annotations.
    aws:
      # By default, the one in the brokers' names.
      region: ""
      assumeRole: ""

users:
  # Takes tenants' KafkaUsers and KafkaTopicGrants. The operator then gets rights on their Secrets.
  enabled: false
  # Where applications connect, such as SASL_SSL://host:9093 and SSL://host:9094.
  scramListener: ""
  tlsListener: ""
  # Secrets in the cluster namespace. By default, Strimzi's clients CA and its cluster CA.
  clientsCa: []
  listenerCa: ""
  # Principals that no KafkaUser may take.
  superUsers: []

# Secrets in the release's namespace for pulling policy modules.
modulePullSecrets: []

# More than one replica turns leader election on by itself.
replicas: 1
leaderElect: false

serviceAccount:
  create: true
  # By default strimzi-topic-operator for a release called topickeeper, else the release's name.
  name: ""
  annotations: {}

crds:
  # The CRDs that are missing, and the roles that let people use them. They outlive the release.
  # Set it to false where you have rights only in namespaces.
  install: true
  # KafkaTopic's and KafkaUser's. Set it to false beside Strimzi for a bare `helm template`, which
  # cannot see that they are there.
  strimziKinds: true

# Any other setting of `topickeeper run`, as a container's `env`.
env: []
envFrom: []
volumes: []
volumeMounts: []
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 1Gi}
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
# By default, replicas prefer different nodes.
affinity: {}
priorityClassName: ""

webhook:
  # Refuses a bad topic or policy at `kubectl apply`. The operator enforces everything without it.
  enabled: false
  replicas: 1
  failurePolicy: Ignore
  # The CIDRs that the API server calls from. A NetworkPolicy then shuts out everybody else.
  # Without one they get no verdict either, but can load the webhook.
  allowFrom: []
  certManager:
    # Otherwise the webhook makes a certificate, and keeps it in the Secret RELEASE-webhook.
    enabled: false
    # By default, a self-signed Issuer of the release's own.
    issuerRef: {}

monitoring:
  # These two need the Prometheus Operator's CRDs.
  podMonitor: false
  alerts: false
  # A ConfigMap with the label that Grafana's sidecar looks for.
  dashboard: false
  labels: {}
