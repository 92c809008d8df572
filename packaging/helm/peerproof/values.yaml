# Where you pushed the image that `./dev package` makes. An empty tag is the chart's appVersion.
image:
  repository: peerproof
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The image that your jobs run in. peerproof is copied into it, and so checks with their NCCL and
# UCX. peerproof's own image has neither, so without this nothing between nodes can be checked.
jobImage: ""

# The checks ask the scheduler for this many GPUs, which should be all of a node's.
gpusPerNode: 8
gpuResource: nvidia.com/gpu
runtimeClassName: ""
nodeSelector:
  nvidia.com/gpu.present: "true"
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}

# Each node keeps its runs here, so that a fault stands until a retest clears it.
stateDirectory: /var/lib/peerproof-kubernetes

# Of the containers that check. The GPUs are added to the limits.
resources:
  requests: {cpu: "2", memory: 4Gi}
  limits: {}

# One run across nodes. It starts at the install, and again whenever its pods would differ.
acceptance:
  enabled: true
  nodes: 2
  args: [--profile=acceptance, --timeout=2h]
  # Change it to run again.
  attempt: 1
  # How long the nodes wait for each other's GPUs and images.
  joinTimeout: 15m
  # A Secret with the key `token`. Without one the chart makes it, and keeps it over upgrades.
  existingSecret: ""
  # For RDMA, such as {rdma/ib: 1}, and the annotations that attach its network. The pods have no
  # IPC_LOCK, so the container runtime's limit on locked memory must be unlimited.
  extraLimits: {}
  podAnnotations: {}

# A check of each node by itself. It waits until the node's GPUs are free, and gives way to any job.
periodic:
  enabled: true
  schedule: "0 3 * * *"
  # Empty: those that match nodeSelector at the install or upgrade. `helm template` sees none, and
  # then makes one check, which runs on any free node.
  nodes: []
  args:
    - --timeout=10m
    # Without jobImage these two are listed as not checked.
    - --set=ddp-broadcast.required=false
    - --set=collectives.required=false

# On each node, with no GPU: sets the node condition GPUInterconnectProblem, and serves the metrics.
monitor:
  # An older pass makes the condition Unknown.
  maxAge: 72h
  intervalSeconds: 60
  port: 9464
  # For the Prometheus operator. The pods also have the annotations prometheus.io/*.
  podMonitor: false
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 512Mi}
