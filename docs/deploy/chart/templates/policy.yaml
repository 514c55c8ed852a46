{{- with .Values.policy.files }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "recallplan.policyConfigMap" $ | quote }}
  labels: {{- include "recallplan.labels" (list $ "stable") | nindent 4 }}
data: {{- toYaml . | nindent 2 }}
{{- end }}
