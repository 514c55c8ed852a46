{{/* Short enough for a Service's 63 characters, with "-canary". */}}
{{- define "recallplan.fullname" -}}
{{- $name := printf "%s-%s" .Release.Name .Chart.Name }}
{{- ternary .Release.Name $name (contains .Chart.Name .Release.Name) | trunc 56 | trimSuffix "-" }}
{{- end }}

{{/* What differs between the stable pods and the canary's, as a YAML list. */}}
{{- define "recallplan.tracks" -}}
- track: stable
  name: {{ include "recallplan.fullname" . | quote }}
  replicas: {{ .Values.replicaCount | int }}
  image: {{ toJson .Values.image }}
{{- if .Values.canary.enabled }}
- track: canary
  name: {{ printf "%s-canary" (include "recallplan.fullname" .) | quote }}
  replicas: {{ .Values.canary.replicaCount | int }}
  image: {{ merge (dict) .Values.canary.image .Values.image | toJson }}
{{- end }}
{{- end }}

{{/* This and the next take the root context and a track's name, as a list. */}}
{{- define "recallplan.selectorLabels" -}}
{{- $root := first . -}}
app.kubernetes.io/name: {{ $root.Chart.Name | quote }}
app.kubernetes.io/instance: {{ $root.Release.Name | quote }}
track: {{ last . | quote }}
{{- end }}

{{- define "recallplan.labels" -}}
{{- $root := first . -}}
{{ include "recallplan.selectorLabels" . }}
app.kubernetes.io/managed-by: {{ $root.Release.Service | quote }}
helm.sh/chart: {{ printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" | quote }}
{{- end }}

{{/* The ConfigMap to mount as the policy, if any. */}}
{{- define "recallplan.policyConfigMap" -}}
{{- if .Values.policy.files }}
{{- include "recallplan.fullname" . }}-policy
{{- else }}
{{- .Values.policy.existingConfigMap }}
{{- end }}
{{- end }}

{{/* What the init container and the service have in common. Takes the root context and an image. */}}
{{- define "recallplan.container" -}}
{{- $root := first . }}
{{- $image := last . -}}
image: {{ printf "%s:%s" $image.repository ($image.tag | default $root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy | quote }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
resources: {{- toYaml $root.Values.resources | nindent 2 }}
volumeMounts:
  - name: tmp
    mountPath: /tmp
  - name: home # the embedding model is downloaded to it
    mountPath: /home/recallplan
  {{- if $root.Values.mongodb.tls.existingSecret }}
  - name: mongodb-tls
    mountPath: /etc/recallplan/mongodb
    readOnly: true
  {{- end }}
  {{- if include "recallplan.policyConfigMap" $root }}
  - name: policy
    mountPath: /etc/recallplan/policy
    readOnly: true
  {{- end }}
  {{- with $root.Values.extraVolumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
