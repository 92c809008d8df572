{{- define "peerproof.name" -}}
{{- ternary .Release.Name (printf "%s-peerproof" .Release.Name) (contains "peerproof" .Release.Name) | trunc 32 | trimSuffix "-" -}}
{{- end -}}

{{- /* For what belongs to no namespace. */ -}}
{{- define "peerproof.clusterName" -}}
{{ include "peerproof.name" . }}.{{ .Release.Namespace }}
{{- end -}}

{{- define "peerproof.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end -}}

{{- /* Takes the root and the component. */ -}}
{{- define "peerproof.labels" -}}
app.kubernetes.io/name: peerproof
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "peerproof.confined" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end -}}

{{- define "peerproof.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- end -}}

{{- define "peerproof.nodeName" -}}
{name: PEERPROOF_HOST_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
{{- end -}}

{{- /* Some device plugins and images would otherwise give a container every GPU. */ -}}
{{- define "peerproof.noGpus" -}}
{name: NVIDIA_VISIBLE_DEVICES, value: void}
{{- end -}}

{{- /* A pod that runs peerproof on its node's GPUs. Takes root, args, env and limits. */ -}}
{{- define "peerproof.check" -}}
{{- $values := .root.Values -}}
{{- $limits := merge (dict $values.gpuResource $values.gpusPerNode) .limits ($values.resources.limits | default dict) -}}
{{ include "peerproof.pod" .root }}
restartPolicy: Never
{{- with $values.runtimeClassName }}
runtimeClassName: {{ quote . }}
{{- end }}
{{- if $values.jobImage }}
initContainers:
  - name: copy
    image: {{ include "peerproof.image" .root | quote }}
    imagePullPolicy: {{ $values.image.pullPolicy }}
    command: [cp, -R, /opt/peerproof/., /copy]
    env: [{{ include "peerproof.noGpus" . }}]
    resources: {{ toJson $values.monitor.resources }}
    securityContext: {{- include "peerproof.confined" . | nindent 6 }}
    volumeMounts: [{name: program, mountPath: /copy}]
{{- end }}
containers:
  - name: peerproof
    image: {{ $values.jobImage | default (include "peerproof.image" .root) | quote }}
    imagePullPolicy: {{ $values.image.pullPolicy }}
    {{- if $values.jobImage }}
    command: [/opt/peerproof/bin/peerproof]
    {{- end }}
    args:
      - run
      - --out=/state/runs
      - --set=keep_runs=50
      - --report=console
      - --report=line=/dev/termination-log
      {{- range .args }}
      - {{ quote . }}
      {{- end }}
    env:
      - {{ include "peerproof.nodeName" . }}
      - {name: HOME, value: /tmp}
      {{- range .env }}
      - {{ toJson . }}
      {{- end }}
    resources:
      requests: {{ toJson ($values.resources.requests | default dict) }}
      limits: {{ toJson $limits }}
    securityContext: {{- include "peerproof.confined" . | nindent 6 }}
    volumeMounts:
      - {name: state, mountPath: /state}
      - {name: tmp, mountPath: /tmp}
      - {name: shared-memory, mountPath: /dev/shm}
      {{- if $values.jobImage }}
      - {name: program, mountPath: /opt/peerproof, readOnly: true}
      {{- end }}
volumes:
  # The monitor makes it, and until then the pod waits.
  - name: state
    hostPath: {path: {{ printf "%s/state" $values.stateDirectory | quote }}, type: Directory}
  - {name: tmp, emptyDir: {}}
  # NCCL needs more than a container's 64 MB.
  - {name: shared-memory, emptyDir: {medium: Memory}}
  {{- if $values.jobImage }}
  - {name: program, emptyDir: {}}
  {{- end }}
{{- end -}}

{{- /* A Job cannot be changed, so its name follows from all that decides its pods. */ -}}
{{- define "peerproof.acceptanceJob" -}}
{{- $deciding := list .Chart.Version (omit .Values "periodic" "monitor") .Values.monitor.resources -}}
{{ include "peerproof.name" . }}-acceptance-{{ toJson $deciding | sha256sum | trunc 6 }}
{{- end -}}
