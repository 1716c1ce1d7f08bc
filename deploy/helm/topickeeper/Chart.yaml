apiVersion: v2
name: topickeeper
description: Reconciles the KafkaTopics of many teams into one Kafka cluster, under WebAssembly policies
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [kafka, strimzi, operator, multi-tenancy]
