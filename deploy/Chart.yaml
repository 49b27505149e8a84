# Made by `make deploy` with tools/helm_chart.
apiVersion: v2
name: tidegate
description: Batch queues with quotas, in place of Kueue
version: '0.1.0'
appVersion: '0.1.0'
