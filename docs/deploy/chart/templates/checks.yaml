{{- /* The rules between values. values.schema.json checks each value alone. */}}
{{- with .Values }}
{{- $tls := .mongodb.tls }}
{{- if ne (empty $tls.existingSecret) (empty (or $tls.caKey $tls.certificateKey)) }}
{{- fail "give mongodb.tls.existingSecret together with mongodb.tls.caKey, mongodb.tls.certificateKey or both" }}
{{- end }}
{{- if and $tls.existingSecret (not $tls.enabled) }}
{{- fail "mongodb.tls.existingSecret needs mongodb.tls.enabled" }}
{{- end }}
{{- if gt (list .policy.files .policy.existingConfigMap .policy.server.existingSecret | compact | len) 1 }}
{{- fail "give only one of policy.files, policy.existingConfigMap and policy.server.existingSecret" }}
{{- end }}
{{- if and .policy.archiveKey (not .policy.existingConfigMap) }}
{{- fail "policy.archiveKey needs policy.existingConfigMap" }}
{{- end }}
{{- if and .kafka.existingSecret (not .kafka.brokers) }}
{{- fail "kafka.existingSecret needs kafka.brokers" }}
{{- end }}
{{- if and .ingress.enabled (not .ingress.host) }}
{{- fail "ingress.enabled needs ingress.host" }}
{{- end }}
{{- if and .canary.enabled (not .ingress.enabled) }}
{{- fail "canary.enabled needs ingress.enabled, since the ingress divides the requests" }}
{{- end }}
{{- end }}
