{{/* Takes a list of the root and a component's name. */}}
{{- define "sluice.labels" -}}
app.kubernetes.io/name: sluice
app.kubernetes.io/instance: {{ (first .).Release.Name }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "sluice.natsSecret" -}}
{{ .Values.nats.secret | default (printf "%s-nats" .Release.Name) }}
{{- end }}

{{- define "sluice.natsUsers" -}}
{{ .Values.nats.users | default (.Files.Get "files/nats-users.conf") }}
{{- end }}

{{- define "sluice.natsDomain" -}}
{{ .Release.Name }}-nats.{{ .Release.Namespace }}.svc
{{- end }}

{{/* The three servers, between commas. Takes a list of the root and a format for each host. */}}
{{- define "sluice.natsServers" -}}
{{- $root := first . }}{{ $format := last . }}
{{- range $i := until 3 }}
{{- if $i }},{{ end }}{{ printf $format (printf "%s-nats-%d.%s" $root.Release.Name $i (include "sluice.natsDomain" $root)) }}
{{- end }}
{{- end }}

{{- define "sluice.podSecurity" -}}
automountServiceAccountToken: false
enableServiceLinks: false # a Service's variables could pass for settings
securityContext: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
{{- end }}

{{- define "sluice.containerSecurity" -}}
securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
{{- end }}

{{/* Spreads a component over nodes, and lets one pod be taken at a time. Both take what sluice.labels does. */}}
{{- define "sluice.spread" -}}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "sluice.labels" . | nindent 8 }}
{{- end }}

{{- define "sluice.budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ (first .).Release.Name }}-{{ last . }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "sluice.labels" . | nindent 6 }}
{{- end }}
