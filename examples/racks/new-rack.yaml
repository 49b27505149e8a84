apiVersion: v1
kind: Node
metadata:
  name: r5-h1
  labels: {accelerator: gpu, example.com/rack: r5, kubernetes.io/hostname: r5-h1}
status:
  allocatable: {nvidia.com/gpu: 8, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: r5-h2
  labels: {accelerator: gpu, example.com/rack: r5, kubernetes.io/hostname: r5-h2}
status:
  allocatable: {nvidia.com/gpu: 8, pods: 110}
  conditions: [{type: Ready, status: "True"}]
