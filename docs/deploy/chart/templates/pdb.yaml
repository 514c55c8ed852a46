{{- if gt (int .Values.replicaCount) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "recallplan.fullname" . | quote }}
  labels: {{- include "recallplan.labels" (list . "stable") | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # or an outage of MongoDB would block every drain
  selector:
    matchLabels: {{- include "recallplan.selectorLabels" (list . "stable") | nindent 6 }}
{{- end }}
