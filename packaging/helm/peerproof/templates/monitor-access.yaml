{{- $name := printf "%s-monitor" (include "peerproof.name" .) }}
{{- $clusterName := include "peerproof.clusterName" . }}
{{- $labels := include "peerproof.labels" (list . "monitor") -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterName }}
  labels: {{- $labels | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterName }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterName }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
# A role cannot say "its own node, and one condition".
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $clusterName }}
  labels: {{- $labels | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes/status]}
  matchConditions:
    - name: is-monitor
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}'
  variables:
    - {name: after, expression: dyn(object.status)}
    - {name: before, expression: dyn(oldObject.status)}
  validations:
    - message: peerproof's monitor may change only its own node
      expression: >-
        request.userInfo.extra[?'authentication.kubernetes.io/node-name'].orValue([]) == [object.metadata.name]
    - message: peerproof's monitor may change only the condition GPUInterconnectProblem
      expression: >-
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?annotations == oldObject.metadata.?annotations &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        variables.before.all(key, key == 'conditions' || key in variables.after) &&
        variables.after.all(key, key == 'conditions' || variables.after[?key] == variables.before[?key]) &&
        variables.after.?conditions.orValue([]).filter(each, each.type != 'GPUInterconnectProblem') ==
        variables.before.?conditions.orValue([]).filter(each, each.type != 'GPUInterconnectProblem')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $clusterName }}
  labels: {{- $labels | nindent 4 }}
spec:
  policyName: {{ $clusterName }}
  validationActions: [Deny]
