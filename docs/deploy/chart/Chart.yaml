apiVersion: v2
name: recallplan
description: An agent's long-term memory over HTTP and MCP, stored in MongoDB.
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0" # for the preStop hook's sleep action
