# Health checks for Argo CD, as a patch of its ConfigMap. See docs/guides/gitops.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.kafka.strimzi.io_KafkaTopic: &health |
    local status = obj.status or {}
    local holds, message = {}, nil
    for _, condition in ipairs(status.conditions or {}) do
      holds[condition.type] = condition.status == "True"
      if condition.type == "Ready" or condition.type == "NotReady" then
        message = condition.message or message
      end
    end

    if holds.ReconciliationPaused then
      return {status = "Suspended", message = "Reconciliation is paused"}
    elseif status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator's verdict"}
    elseif holds.Stalled or holds.NotReady then
      return {status = "Degraded", message = message}
    elseif holds.Ready or holds.Unmanaged then
      return {status = "Healthy"}
    end
    return {status = "Progressing", message = message}
  resource.customizations.health.kafka.strimzi.io_KafkaTopicPolicy: *health
  resource.customizations.health.kafka.strimzi.io_KafkaUser: *health
  resource.customizations.health.kafka.strimzi.io_KafkaTopicGrant: *health
