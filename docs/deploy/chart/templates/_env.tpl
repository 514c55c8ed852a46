{{/* A name and a value, as a list. Helm would print 4194304 as 4.194304e+06, and JSON does not. */}}
{{- define "recallplan.variable" -}}
- name: {{ first . | upper | quote }}
  value: {{ ternary (last .) (toJson (last .)) (kindIs "string" (last .)) | quote }}
{{- end }}

{{/* A name, a Secret and its key, as a list. */}}
{{- define "recallplan.secretVariable" -}}
- name: {{ index . 0 | quote }}
  valueFrom:
    secretKeyRef:
      name: {{ index . 1 | quote }}
      key: {{ index . 2 | quote }}
{{- end }}

{{/* The image's launcher joins these two into RECALLPLAN_STORE. */}}
{{- define "recallplan.storeEnv" -}}
{{- with .Values.mongodb }}
{{- include "recallplan.secretVariable" (list "MONGODB_URI" .existingSecret .uriKey) }}
{{- if .tls.enabled }}
{{- $options := "tls=true" }}
{{- with .tls.caKey }}
{{- $options = printf "%s&tlsCAFile=/etc/recallplan/mongodb/%s" $options . }}
{{- end }}
{{- with .tls.certificateKey }}
{{- $options = printf "%s&tlsCertificateKeyFile=/etc/recallplan/mongodb/%s" $options . }}
{{- end }}
{{ include "recallplan.variable" (list "MONGODB_OPTIONS" $options) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "recallplan.allowedHosts" -}}
{{- $hosts := list }}
{{- range include "recallplan.tracks" . | fromYamlArray }}
{{- $name := printf "%s.%s" .name $.Release.Namespace }}
{{- $hosts = concat $hosts (list .name $name (print $name ".svc") (print $name ".svc.cluster.local")) }}
{{- end }}
{{- append (concat $hosts .Values.allowedHosts) .Values.ingress.host | compact | join "," }}
{{- end }}

{{- define "recallplan.env" -}}
{{ include "recallplan.storeEnv" . }}
{{ include "recallplan.variable" (list "RECALLPLAN_HOST" "0.0.0.0") }}
{{ include "recallplan.variable" (list "RECALLPLAN_ALLOWED_HOSTS" (include "recallplan.allowedHosts" .)) }}
{{- with .Values.allowedOrigins }}
{{ include "recallplan.variable" (list "RECALLPLAN_ALLOWED_ORIGINS" (join "," .)) }}
{{- end }}
{{- range $name, $value := .Values.settings }}
{{ include "recallplan.variable" (list (print "RECALLPLAN_" $name) $value) }}
{{- end }}

{{- with .Values.metrics }}
{{ include "recallplan.variable" (list "RECALLPLAN_METRICS_PORT" .port) }}
{{- if .existingSecret }}
{{ include "recallplan.secretVariable" (list "RECALLPLAN_METRICS_TOKEN" .existingSecret .tokenKey) }}
{{- end }}
{{- end }}
{{ include "recallplan.variable" (list "ENABLE_OAK" .Values.oak.enabled) }}
{{- range $name, $value := .Values.oak.settings }}
{{ include "recallplan.variable" (list (print "OAK_" $name) $value) }}
{{- end }}

{{- if include "recallplan.policyConfigMap" . }}
{{- $path := print "/etc/recallplan/policy/" .Values.policy.archiveKey | clean }}
{{ include "recallplan.variable" (list "OPA_BUNDLE_PATH" $path) }}
{{- end }}
{{- with .Values.policy.server }}
{{- if .existingSecret }}
{{ include "recallplan.secretVariable" (list "OPA_URL" .existingSecret .urlKey) }}
{{- if .tokenKey }}
{{ include "recallplan.secretVariable" (list "OPA_TOKEN" .existingSecret .tokenKey) }}
{{- end }}
{{- end }}
{{- end }}

{{- with .Values.kafka }}
{{- if .brokers }}
{{ include "recallplan.variable" (list "KAFKA_BROKERS" (join "," .brokers)) }}
{{- end }}
{{- if .existingSecret }}
{{ include "recallplan.secretVariable" (list "KAFKA_OPTIONS" .existingSecret .optionsKey) }}
{{- end }}
{{- end }}

{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}
