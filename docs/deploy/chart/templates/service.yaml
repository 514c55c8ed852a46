{{- range include "recallplan.tracks" . | fromYamlArray }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .name | quote }}
  labels: {{- include "recallplan.labels" (list $ .track) | nindent 4 }}
spec:
  selector: {{- include "recallplan.selectorLabels" (list $ .track) | nindent 4 }}
  ports:
    - name: http
      port: 8420
      targetPort: http
    - name: metrics
      port: {{ $.Values.metrics.port | int }}
      targetPort: metrics
{{- end }}
