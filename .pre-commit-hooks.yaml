# Quotas and conflicts over a name span files, so the hook checks the whole repository.
- id: topickeeper-check
  name: topickeeper check
  description: Gives the operator's verdict on the KafkaTopics. It needs topickeeper on the PATH.
  language: system
  entry: topickeeper check .
  files: (?i)(\.(ya?ml|json|tpl|tmpl|gotmpl|template|tftpl|j2|jinja2?|erb)|(^|/)Kustomization)$
  pass_filenames: false
