# Written by `tidegate manifests --output-dir`. Change it with an overlay, not by hand.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-batch-admin-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      rbac.kueue.x-k8s.io/batch-admin: 'true'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-batch-user-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      rbac.kueue.x-k8s.io/batch-user: 'true'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-clusterqueue-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: clusterqueue-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - clusterqueues
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - clusterqueues/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-clusterqueue-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: clusterqueue-viewer
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - clusterqueues
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - clusterqueues/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-cohort-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: cohort-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - cohorts
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-cohort-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: cohort-viewer
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - cohorts
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-resourceflavor-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: resourceflavor-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - resourceflavors
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-resourceflavor-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: resourceflavor-viewer
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - resourceflavors
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-topology-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: topology-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - topologies
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-topology-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: topology-viewer
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - topologies
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-localqueue-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: localqueue-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - localqueues
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - localqueues/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-localqueue-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: localqueue-viewer
    rbac.kueue.x-k8s.io/batch-user: 'true'
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - localqueues
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - localqueues/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-workload-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: workload-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-workload-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: workload-viewer
    rbac.kueue.x-k8s.io/batch-user: 'true'
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-job-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: job-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.kueue.x-k8s.io/batch-user: 'true'
rules:
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - batch
  resources:
  - jobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-job-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: job-viewer
    rbac.kueue.x-k8s.io/batch-user: 'true'
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-leaderworkerset-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: leaderworkerset-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.kueue.x-k8s.io/batch-user: 'true'
rules:
- apiGroups:
  - leaderworkerset.x-k8s.io
  resources:
  - leaderworkersets
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - leaderworkerset.x-k8s.io
  resources:
  - leaderworkersets/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-leaderworkerset-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: leaderworkerset-viewer
    rbac.kueue.x-k8s.io/batch-user: 'true'
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - leaderworkerset.x-k8s.io
  resources:
  - leaderworkersets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - leaderworkerset.x-k8s.io
  resources:
  - leaderworkersets/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-jobset-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: jobset-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.kueue.x-k8s.io/batch-user: 'true'
rules:
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-jobset-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: jobset-viewer
    rbac.kueue.x-k8s.io/batch-user: 'true'
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-jaxjob-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: jaxjob-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.kueue.x-k8s.io/batch-user: 'true'
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - jaxjobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - kubeflow.org
  resources:
  - jaxjobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-jaxjob-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: jaxjob-viewer
    rbac.kueue.x-k8s.io/batch-user: 'true'
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - jaxjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kubeflow.org
  resources:
  - jaxjobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-mpijob-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: mpijob-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.kueue.x-k8s.io/batch-user: 'true'
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - mpijobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - kubeflow.org
  resources:
  - mpijobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-mpijob-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: mpijob-viewer
    rbac.kueue.x-k8s.io/batch-user: 'true'
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - mpijobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kubeflow.org
  resources:
  - mpijobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-paddlejob-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: paddlejob-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.kueue.x-k8s.io/batch-user: 'true'
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - paddlejobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - kubeflow.org
  resources:
  - paddlejobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-paddlejob-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: paddlejob-viewer
    rbac.kueue.x-k8s.io/batch-user: 'true'
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - paddlejobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kubeflow.org
  resources:
  - paddlejobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-pytorchjob-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: pytorchjob-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.kueue.x-k8s.io/batch-user: 'true'
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - pytorchjobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - kubeflow.org
  resources:
  - pytorchjobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-pytorchjob-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: pytorchjob-viewer
    rbac.kueue.x-k8s.io/batch-user: 'true'
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - pytorchjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kubeflow.org
  resources:
  - pytorchjobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-tfjob-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: tfjob-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.kueue.x-k8s.io/batch-user: 'true'
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - tfjobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - kubeflow.org
  resources:
  - tfjobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-tfjob-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: tfjob-viewer
    rbac.kueue.x-k8s.io/batch-user: 'true'
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - tfjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kubeflow.org
  resources:
  - tfjobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-xgboostjob-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: xgboostjob-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.kueue.x-k8s.io/batch-user: 'true'
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - xgboostjobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - kubeflow.org
  resources:
  - xgboostjobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-xgboostjob-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: xgboostjob-viewer
    rbac.kueue.x-k8s.io/batch-user: 'true'
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - xgboostjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kubeflow.org
  resources:
  - xgboostjobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-raycluster-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: raycluster-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.kueue.x-k8s.io/batch-user: 'true'
rules:
- apiGroups:
  - ray.io
  resources:
  - rayclusters
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - ray.io
  resources:
  - rayclusters/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-raycluster-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: raycluster-viewer
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - ray.io
  resources:
  - rayclusters
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ray.io
  resources:
  - rayclusters/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-rayjob-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: rayjob-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.kueue.x-k8s.io/batch-user: 'true'
rules:
- apiGroups:
  - ray.io
  resources:
  - rayjobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - ray.io
  resources:
  - rayjobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-rayjob-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: rayjob-viewer
    rbac.kueue.x-k8s.io/batch-user: 'true'
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - ray.io
  resources:
  - rayjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ray.io
  resources:
  - rayjobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-rayservice-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: rayservice-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.kueue.x-k8s.io/batch-user: 'true'
rules:
- apiGroups:
  - ray.io
  resources:
  - rayservices
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - ray.io
  resources:
  - rayservices/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-rayservice-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: rayservice-viewer
    rbac.kueue.x-k8s.io/batch-user: 'true'
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - ray.io
  resources:
  - rayservices
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ray.io
  resources:
  - rayservices/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-trainjob-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: trainjob-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.kueue.x-k8s.io/batch-user: 'true'
rules:
- apiGroups:
  - trainer.kubeflow.org
  resources:
  - trainjobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - trainer.kubeflow.org
  resources:
  - trainjobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-trainjob-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: trainjob-viewer
    rbac.kueue.x-k8s.io/batch-user: 'true'
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - trainer.kubeflow.org
  resources:
  - trainjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - trainer.kubeflow.org
  resources:
  - trainjobs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-sparkapplication-editor-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: sparkapplication-editor
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.kueue.x-k8s.io/batch-user: 'true'
rules:
- apiGroups:
  - sparkoperator.k8s.io
  resources:
  - sparkapplications
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - sparkoperator.k8s.io
  resources:
  - sparkapplications/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-sparkapplication-viewer-role
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: roles
    rbac.kueue.x-k8s.io/role: sparkapplication-viewer
    rbac.kueue.x-k8s.io/batch-user: 'true'
    rbac.kueue.x-k8s.io/batch-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - sparkoperator.k8s.io
  resources:
  - sparkapplications
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - sparkoperator.k8s.io
  resources:
  - sparkapplications/status
  verbs:
  - get
