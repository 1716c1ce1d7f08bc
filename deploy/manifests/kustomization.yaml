# The operator, for all namespaces. It needs all the CRDs in crds/, and people need ../roles.yaml.
# For another mode, write over operator.yaml with `topickeeper install --dry-run --no-crds`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: topickeeper
resources:
  - operator.yaml
images:
  - name: localhost/topickeeper
    newName: localhost/topickeeper
# A role's name holds the operator's namespace, so that two installations never share one.
replacements:
  - source: {kind: Deployment, fieldPath: metadata.namespace}
    targets:
      - select: {group: rbac.authorization.k8s.io}
        fieldPaths: [metadata.name]
        options: {delimiter: ":", index: 1}
      - select: {kind: RoleBinding}
        fieldPaths: [roleRef.name]
        options: {delimiter: ":", index: 1}
      - select: {kind: ClusterRoleBinding}
        fieldPaths: [roleRef.name]
        options: {delimiter: ":", index: 1}
      - select: {}
        fieldPaths: [metadata.labels.topickeeper/namespace]
