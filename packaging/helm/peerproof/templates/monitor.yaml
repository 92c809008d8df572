{{- $own := .Values.monitor }}
{{- $name := printf "%s-monitor" (include "peerproof.name" .) }}
{{- $labels := include "peerproof.labels" (list . "monitor") -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        kubectl.kubernetes.io/default-container: monitor
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ quote $own.port }}
        prometheus.io/path: /metrics.txt
    spec:
      {{- include "peerproof.pod" . | nindent 6 }}
      serviceAccountName: {{ $name }}
      initContainers:
        # The kubelet makes the directory for root. Root needs no capability to make one in it that
        # the other containers' group may write.
        - name: make-state
          image: {{ include "peerproof.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [mkdir, -p, -m, "770", /node/state]
          env: [{{ include "peerproof.noGpus" . }}]
          resources: {{ toJson $own.resources }}
          securityContext:
            {{- include "peerproof.confined" . | nindent 12 }}
            runAsNonRoot: false
            runAsUser: 0
          volumeMounts: [{name: node, mountPath: /node}]
      containers:
        - name: monitor
          image: {{ include "peerproof.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [monitor]
          args: [/state/runs, {{ quote $own.maxAge }}, {{ quote $own.intervalSeconds }}, {{ quote $own.port }}]
          env:
            - {{ include "peerproof.nodeName" . }}
            - {{ include "peerproof.noGpus" . }}
          ports: [{name: metrics, containerPort: {{ $own.port }}}]
          readinessProbe:
            httpGet: {path: /metrics.txt, port: metrics}
          resources: {{ toJson $own.resources }}
          securityContext: {{- include "peerproof.confined" . | nindent 12 }}
          volumeMounts:
            - {name: node, mountPath: /state, subPath: state}
            - {name: tmp, mountPath: /tmp}
            - {name: account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      volumes:
        - name: node
          hostPath: {path: {{ quote .Values.stateDirectory }}, type: DirectoryOrCreate}
        - {name: tmp, emptyDir: {}}
        - name: account
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
{{- if $own.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      path: /metrics.txt
      relabelings: [{sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}]
{{- end }}
