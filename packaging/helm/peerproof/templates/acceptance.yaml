{{- if .Values.acceptance.enabled }}
{{- $own := .Values.acceptance }}
{{- $name := printf "%s-acceptance" (include "peerproof.name" .) }}
{{- $job := include "peerproof.acceptanceJob" . }}
{{- $labels := include "peerproof.labels" (list . "acceptance") }}
{{- if not $own.existingSecret }}
{{- $earlier := lookup "v1" "Secret" .Release.Namespace $name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
data:
  token: {{ dig "data" "token" (randAlphaNum 48 | b64enc) $earlier | quote }}
---
{{- end }}
# Gives node 0 a name.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- $labels | nindent 4 }}
---
# NCCL and UCX do not authenticate their peers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- $labels | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- $labels | nindent 14 }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $job }}
  labels: {{- $labels | nindent 4 }}
spec:
  completionMode: Indexed
  completions: {{ $own.nodes }}
  parallelism: {{ $own.nodes }}
  # A node that fails is not tried again, and does not end the others.
  backoffLimitPerIndex: 0
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations: {{ toJson $own.podAnnotations }}
    spec:
      subdomain: {{ $name }}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {{- $labels | nindent 18 }}
      {{- $join := list "--join" "--node=$(INDEX)" (printf "--nodes=%d" (int $own.nodes))
        (printf "--coordinator=%s-0.%s:29400" $job $name) (printf "--set=join_timeout=%s" $own.joinTimeout) }}
      {{- $index := dict "fieldRef" (dict "fieldPath" "metadata.annotations['batch.kubernetes.io/job-completion-index']") }}
      {{- $token := dict "secretKeyRef" (dict "name" ($own.existingSecret | default $name) "key" "token") }}
      {{- $env := list (dict "name" "INDEX" "valueFrom" $index) (dict "name" "PEERPROOF_TOKEN" "valueFrom" $token) }}
      {{- include "peerproof.check" (dict "root" . "args" (concat $join $own.args) "env" $env "limits" $own.extraLimits) | nindent 6 }}
{{- end }}
