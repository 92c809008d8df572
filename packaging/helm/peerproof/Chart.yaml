apiVersion: v2
name: peerproof
description: Proves that data crossing between GPUs arrives intact
version: 0.1.0
appVersion: 0.1.0
# For the policy that keeps each monitor to its own node.
kubeVersion: ">=1.30.0-0"
