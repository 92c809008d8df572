{{- if .Values.periodic.enabled }}
{{- $labels := include "peerproof.labels" (list . "periodic") }}
{{- $nodes := .Values.periodic.nodes }}
{{- if not $nodes }}
{{- range $node := (lookup "v1" "Node" "" "").items }}
{{- $matches := true }}
{{- range $key, $value := $.Values.nodeSelector }}
{{- $matches = and $matches (eq (toString $value) (dig "metadata" "labels" $key "" $node)) }}
{{- end }}
{{- if $matches }}{{ $nodes = append $nodes $node.metadata.name }}{{ end }}
{{- end }}
{{- end }}
# Any job takes the GPUs from a check, and an autoscaler adds no node for one.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "peerproof.clusterName" . }}
  labels: {{- $labels | nindent 4 }}
value: -100
preemptionPolicy: Never
{{- /* Pods that may go anywhere would check the idle nodes again and again, and a busy one never. */}}
{{- range $node := $nodes | uniq | default (list "") }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "peerproof.name" $ }}-check-{{ sha256sum $node | trunc 10 }}
  labels: {{- $labels | nindent 4 }}
  annotations: {peerproof/node: {{ quote $node }}}
spec:
  schedule: {{ quote $.Values.periodic.schedule }}
  # A check that is still waiting for its GPUs gives way to the next.
  concurrencyPolicy: Replace
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 0
      # One that was preempted waits again.
      podFailurePolicy:
        rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]
      template:
        metadata:
          labels: {{- $labels | nindent 12 }}
        spec:
          priorityClassName: {{ include "peerproof.clusterName" $ }}
          {{- with $node }}
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                  - matchFields: [{key: metadata.name, operator: In, values: [{{ quote . }}]}]
          {{- end }}
          {{- include "peerproof.check" (dict "root" $ "args" $.Values.periodic.args "env" list "limits" dict) | nindent 10 }}
{{- end }}
{{- end }}
