# Four racks of two hosts, with 8 GPUs each.
apiVersion: v1
kind: Node
metadata:
  name: r1-h1
  labels: {accelerator: gpu, example.com/rack: r1, kubernetes.io/hostname: r1-h1}
status:
  allocatable: {nvidia.com/gpu: 8, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: r1-h2
  labels: {accelerator: gpu, example.com/rack: r1, kubernetes.io/hostname: r1-h2}
status:
  allocatable: {nvidia.com/gpu: 8, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: r2-h1
  labels: {accelerator: gpu, example.com/rack: r2, kubernetes.io/hostname: r2-h1}
status:
  allocatable: {nvidia.com/gpu: 8, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: r2-h2
  labels: {accelerator: gpu, example.com/rack: r2, kubernetes.io/hostname: r2-h2}
status:
  allocatable: {nvidia.com/gpu: 8, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: r3-h1
  labels: {accelerator: gpu, example.com/rack: r3, kubernetes.io/hostname: r3-h1}
status:
  allocatable: {nvidia.com/gpu: 8, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: r3-h2
  labels: {accelerator: gpu, example.com/rack: r3, kubernetes.io/hostname: r3-h2}
status:
  allocatable: {nvidia.com/gpu: 8, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: r4-h1
  labels: {accelerator: gpu, example.com/rack: r4, kubernetes.io/hostname: r4-h1}
status:
  allocatable: {nvidia.com/gpu: 8, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: r4-h2
  labels: {accelerator: gpu, example.com/rack: r4, kubernetes.io/hostname: r4-h2}
status:
  allocatable: {nvidia.com/gpu: 8, pods: 110}
  conditions: [{type: Ready, status: "True"}]
