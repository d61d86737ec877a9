{{- if .Values.tracing.endpoint }}
{{- $name := printf "%s-collector" .Release.Name }}
{{- $component := list . "collector" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- include "sluice.labels" $component | nindent 4 }}
data: {{- (.Files.Glob "files/collector.yaml").AsConfig | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "sluice.labels" $component | nindent 4 }}
spec:
  selector: {{- include "sluice.labels" $component | nindent 4 }}
  ports: [{name: otlp, port: 4318}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "sluice.labels" $component | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "sluice.labels" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "sluice.labels" $component | nindent 8 }}
      annotations:
        checksum/configuration: {{ .Files.Get "files/collector.yaml" | sha256sum }}
    spec:
      {{- include "sluice.podSecurity" . | nindent 6 }}
      containers:
        - name: collector
          image: {{ .Values.tracing.image }}
          args: [--config, /etc/sluice/collector.yaml]
          {{- include "sluice.containerSecurity" . | nindent 10 }}
          resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 512Mi}}
          ports: [{name: otlp, containerPort: 4318}]
          livenessProbe: {tcpSocket: {port: otlp}}
          readinessProbe: {tcpSocket: {port: otlp}}
          env:
            - {name: COLLECTOR_LISTEN, value: "0.0.0.0:4318"}
            - {name: TRACES_ENDPOINT, value: {{ quote .Values.tracing.endpoint }}}
          volumeMounts: [{name: config, mountPath: /etc/sluice}]
      volumes: [{name: config, configMap: {name: {{ $name }}}}]
{{- end }}
