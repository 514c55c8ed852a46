{{- range include "recallplan.tracks" . | fromYamlArray }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .name | quote }}
  labels: {{- include "recallplan.labels" (list $ .track) | nindent 4 }}
spec:
  replicas: {{ .replicas | int }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels: {{- include "recallplan.selectorLabels" (list $ .track) | nindent 6 }}
  template:
    metadata:
      labels: {{- include "recallplan.labels" (list $ .track) | nindent 8 }}
      annotations:
        # The policy is read once, at start, so a change must replace the pods.
        checksum/policy: {{ toJson $.Values.policy.files | sha256sum | quote }}
        {{- with $.Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set RECALLPLAN_PORT to tcp://...
      terminationGracePeriodSeconds: 40 # 5 for preStop, 20 for requests and 8 for events
      securityContext: {{- toYaml $.Values.podSecurityContext | nindent 8 }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- if $.Values.mongodb.createStore }}
      initContainers:
        - name: create-store # not `serve --create`, which would write a key to the log
          args: [create-store]
          env: {{- include "recallplan.storeEnv" $ | nindent 12 }}
          {{- include "recallplan.container" (list $ .image) | nindent 10 }}
      {{- end }}
      containers:
        - name: recallplan
          args: [serve]
          env: {{- include "recallplan.env" $ | nindent 12 }}
          {{- include "recallplan.container" (list $ .image) | nindent 10 }}
          ports:
            - name: http
              containerPort: 8420
            - name: metrics
              containerPort: {{ $.Values.metrics.port | int }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: {{ div $.Values.startupSeconds 2 }}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 6 # an unreachable MongoDB takes 5 to report
          lifecycle:
            preStop:
              sleep: {seconds: 5} # until proxies stop sending new requests
      volumes:
        - name: tmp
          emptyDir: {}
        - name: home
          emptyDir: {}
        {{- with $.Values.mongodb.tls.existingSecret }}
        - name: mongodb-tls
          secret:
            secretName: {{ quote . }}
            defaultMode: 0440
        {{- end }}
        {{- with include "recallplan.policyConfigMap" $ }}
        - name: policy
          configMap:
            name: {{ quote . }}
        {{- end }}
        {{- with $.Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
