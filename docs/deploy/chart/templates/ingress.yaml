{{- if .Values.ingress.enabled }}
{{- $ingress := .Values.ingress }}
{{- $bodySize := .Values.settings.max_body_bytes | default 4194304 | int64 | toString }}
{{- range include "recallplan.tracks" . | fromYamlArray }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ .name | quote }}
  labels: {{- include "recallplan.labels" (list $ .track) | nindent 4 }}
  annotations:
    {{- if eq .track "canary" }}
    # ingress-nginx takes the other annotations, and TLS, from the stable Ingress.
    nginx.ingress.kubernetes.io/canary: "true"
    nginx.ingress.kubernetes.io/canary-weight: {{ $.Values.canary.weight | int | quote }}
    {{- else }}
    {{- $defaults := dict "nginx.ingress.kubernetes.io/proxy-body-size" $bodySize }}
    {{- merge (dict) $ingress.annotations $defaults | toYaml | nindent 4 }}
    {{- end }}
spec:
  ingressClassName: {{ $ingress.className | quote }}
  {{- if and $ingress.tls.enabled (eq .track "stable") }}
  tls:
    - hosts: [{{ $ingress.host | quote }}]
      secretName: {{ $ingress.tls.secretName | default (print .name "-tls") | quote }}
  {{- end }}
  rules:
    - host: {{ $ingress.host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ .name | quote }}
                port:
                  name: http
{{- end }}
{{- end }}
