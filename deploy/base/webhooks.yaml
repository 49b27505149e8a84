# Written by `tidegate manifests --output-dir`. Change it with an overlay, not by hand.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: tidegate
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
  annotations:
    admissions.enforcer/disabled: 'true'
webhooks:
- name: jobs.batch.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/jobs.batch
      port: 443
  rules:
  - apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: Exists
  matchConditions:
  - name: not-by-the-adapter
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'')'
  - name: created-or-edited
    expression: request.operation == 'CREATE' || object.?spec != oldObject.?spec || object.metadata.?labels != oldObject.metadata.?labels
      || object.metadata.?annotations != oldObject.metadata.?annotations
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: tidegate
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: adapter
  annotations:
    admissions.enforcer/disabled: 'true'
webhooks:
- name: queues.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /validate
      port: 443
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    resources:
    - admissionchecks
    - clusterqueues
    - cohorts
    - localqueues
    - resourceflavors
    - workloads
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  namespaceSelector: {}
  objectSelector: {}
  matchConditions:
  - name: not-by-the-adapter
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'')'
  - name: created-or-edited
    expression: request.operation == 'CREATE' || object.?spec != oldObject.?spec || object.metadata.?labels != oldObject.metadata.?labels
      || object.metadata.?annotations != oldObject.metadata.?annotations
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
- name: unmanaged-namespace-1.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /warn
      port: 443
  rules:
  - apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
    operations:
    - CREATE
    scope: '*'
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - kube-system
      - tidegate-system
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: Exists
  matchConditions:
  - name: not-by-the-adapter
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'')'
  - name: created-or-edited
    expression: request.operation == 'CREATE' || object.?spec != oldObject.?spec || object.metadata.?labels != oldObject.metadata.?labels
      || object.metadata.?annotations != oldObject.metadata.?annotations
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 1
  admissionReviewVersions:
  - v1
