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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unlabelled.jobs.batch.tidegate.kueue.x-k8s.io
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  - name: may-be-queued
    expression: '!(oldObject != null && oldObject.?spec.?suspend != optional.of(true) && ((request.kind.kind == ''Job'' &&
      !oldObject.?spec.?template.?metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue())))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unmarked.unlabelled.jobs.batch.tidegate.kueue.x-k8s.io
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  - name: runs-unmarked
    expression: oldObject != null && oldObject.?spec.?suspend != optional.of(true) && ((request.kind.kind == 'Job' && !oldObject.?spec.?template.?metadata.?labels[?'kueue.x-k8s.io/podset'].hasValue()))
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: scale.deployments.apps.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/deployments.apps
      port: 443
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    resources:
    - deployments/scale
    operations:
    - UPDATE
    scope: '*'
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector: {}
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: deployments.apps.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/deployments.apps
      port: 443
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    resources:
    - deployments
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unlabelled.deployments.apps.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/deployments.apps
      port: 443
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    resources:
    - deployments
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: scale.statefulsets.apps.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/statefulsets.apps
      port: 443
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    resources:
    - statefulsets/scale
    operations:
    - UPDATE
    scope: '*'
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector: {}
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: statefulsets.apps.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/statefulsets.apps
      port: 443
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    resources:
    - statefulsets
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unlabelled.statefulsets.apps.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/statefulsets.apps
      port: 443
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    resources:
    - statefulsets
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: scale.leaderworkersets.leaderworkerset.x-k8s.io.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/leaderworkersets.leaderworkerset.x-k8s.io
      port: 443
  rules:
  - apiGroups:
    - leaderworkerset.x-k8s.io
    apiVersions:
    - v1
    resources:
    - leaderworkersets/scale
    operations:
    - UPDATE
    scope: '*'
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector: {}
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: leaderworkersets.leaderworkerset.x-k8s.io.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/leaderworkersets.leaderworkerset.x-k8s.io
      port: 443
  rules:
  - apiGroups:
    - leaderworkerset.x-k8s.io
    apiVersions:
    - v1
    resources:
    - leaderworkersets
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unlabelled.leaderworkersets.leaderworkerset.x-k8s.io.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/leaderworkersets.leaderworkerset.x-k8s.io
      port: 443
  rules:
  - apiGroups:
    - leaderworkerset.x-k8s.io
    apiVersions:
    - v1
    resources:
    - leaderworkersets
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: jobsets.jobset.x-k8s.io.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/jobsets.jobset.x-k8s.io
      port: 443
  rules:
  - apiGroups:
    - jobset.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - jobsets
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unlabelled.jobsets.jobset.x-k8s.io.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/jobsets.jobset.x-k8s.io
      port: 443
  rules:
  - apiGroups:
    - jobset.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - jobsets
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  - name: may-be-queued
    expression: '!(oldObject != null && oldObject.?spec.?suspend != optional.of(true) && ((request.kind.kind == ''JobSet''
      && !oldObject.?spec.?replicatedJobs.orValue([]).exists(each, each.?template.?spec.?template.?metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue()))))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unmarked.unlabelled.jobsets.jobset.x-k8s.io.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/jobsets.jobset.x-k8s.io
      port: 443
  rules:
  - apiGroups:
    - jobset.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - jobsets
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  - name: runs-unmarked
    expression: oldObject != null && oldObject.?spec.?suspend != optional.of(true) && ((request.kind.kind == 'JobSet' && !oldObject.?spec.?replicatedJobs.orValue([]).exists(each,
      each.?template.?spec.?template.?metadata.?labels[?'kueue.x-k8s.io/podset'].hasValue())))
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: scale.jaxjobs.kubeflow.org.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/jaxjobs.kubeflow.org
      port: 443
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - jaxjobs/scale
    operations:
    - UPDATE
    scope: '*'
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector: {}
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: jaxjobs.kubeflow.org.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/jaxjobs.kubeflow.org
      port: 443
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - jaxjobs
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unlabelled.jaxjobs.kubeflow.org.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/jaxjobs.kubeflow.org
      port: 443
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - jaxjobs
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: mpijobs.kubeflow.org.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/mpijobs.kubeflow.org
      port: 443
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v2beta1
    resources:
    - mpijobs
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unlabelled.mpijobs.kubeflow.org.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/mpijobs.kubeflow.org
      port: 443
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v2beta1
    resources:
    - mpijobs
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: scale.paddlejobs.kubeflow.org.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/paddlejobs.kubeflow.org
      port: 443
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - paddlejobs/scale
    operations:
    - UPDATE
    scope: '*'
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector: {}
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: paddlejobs.kubeflow.org.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/paddlejobs.kubeflow.org
      port: 443
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - paddlejobs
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unlabelled.paddlejobs.kubeflow.org.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/paddlejobs.kubeflow.org
      port: 443
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - paddlejobs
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: scale.pytorchjobs.kubeflow.org.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/pytorchjobs.kubeflow.org
      port: 443
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - pytorchjobs/scale
    operations:
    - UPDATE
    scope: '*'
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector: {}
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: pytorchjobs.kubeflow.org.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/pytorchjobs.kubeflow.org
      port: 443
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - pytorchjobs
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unlabelled.pytorchjobs.kubeflow.org.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/pytorchjobs.kubeflow.org
      port: 443
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - pytorchjobs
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: tfjobs.kubeflow.org.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/tfjobs.kubeflow.org
      port: 443
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - tfjobs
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unlabelled.tfjobs.kubeflow.org.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/tfjobs.kubeflow.org
      port: 443
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - tfjobs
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: xgboostjobs.kubeflow.org.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/xgboostjobs.kubeflow.org
      port: 443
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - xgboostjobs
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unlabelled.xgboostjobs.kubeflow.org.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/xgboostjobs.kubeflow.org
      port: 443
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - xgboostjobs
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: rayclusters.ray.io.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/rayclusters.ray.io
      port: 443
  rules:
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayclusters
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unlabelled.rayclusters.ray.io.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/rayclusters.ray.io
      port: 443
  rules:
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayclusters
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  - name: may-be-queued
    expression: '!(oldObject != null && oldObject.?spec.?suspend != optional.of(true) && ((request.kind.kind == ''RayCluster''
      && !oldObject.?spec.?headGroupSpec.?template.?metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue())))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unmarked.unlabelled.rayclusters.ray.io.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/rayclusters.ray.io
      port: 443
  rules:
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayclusters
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  - name: runs-unmarked
    expression: oldObject != null && oldObject.?spec.?suspend != optional.of(true) && ((request.kind.kind == 'RayCluster'
      && !oldObject.?spec.?headGroupSpec.?template.?metadata.?labels[?'kueue.x-k8s.io/podset'].hasValue()))
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: rayjobs.ray.io.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/rayjobs.ray.io
      port: 443
  rules:
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayjobs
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unlabelled.rayjobs.ray.io.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/rayjobs.ray.io
      port: 443
  rules:
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayjobs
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: rayservices.ray.io.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/rayservices.ray.io
      port: 443
  rules:
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayservices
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unlabelled.rayservices.ray.io.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/rayservices.ray.io
      port: 443
  rules:
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayservices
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: appwrappers.workload.codeflare.dev.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/appwrappers.workload.codeflare.dev
      port: 443
  rules:
  - apiGroups:
    - workload.codeflare.dev
    apiVersions:
    - v1beta2
    resources:
    - appwrappers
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unlabelled.appwrappers.workload.codeflare.dev.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/appwrappers.workload.codeflare.dev
      port: 443
  rules:
  - apiGroups:
    - workload.codeflare.dev
    apiVersions:
    - v1beta2
    resources:
    - appwrappers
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: trainjobs.trainer.kubeflow.org.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/trainjobs.trainer.kubeflow.org
      port: 443
  rules:
  - apiGroups:
    - trainer.kubeflow.org
    apiVersions:
    - v1alpha1
    resources:
    - trainjobs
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unlabelled.trainjobs.trainer.kubeflow.org.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/trainjobs.trainer.kubeflow.org
      port: 443
  rules:
  - apiGroups:
    - trainer.kubeflow.org
    apiVersions:
    - v1alpha1
    resources:
    - trainjobs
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: 'object.metadata.?annotations[?''tidegate/admission''].hasValue() || object.metadata.?annotations[?''tidegate/created-for''].hasValue()
      || (object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))
      || (oldObject != null && (oldObject.metadata.?annotations[?''tidegate/admission''].hasValue() || (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)
      && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true))))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: resize.pods.core.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/pods.core
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods/resize
    operations:
    - UPDATE
    scope: '*'
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector: {}
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: concerned
    expression: 'object.metadata.?annotations[?''kueue.x-k8s.io/pod-suspending-parent''].hasValue() || object.metadata.?labels[?''kueue.x-k8s.io/managed''].hasValue()
      || (oldObject != null && oldObject.metadata.?labels[?''kueue.x-k8s.io/managed''].hasValue()) || (request.operation ==
      ''CREATE'' && !((object.metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue() || !object.metadata.?labels[?''kueue.x-k8s.io/queue-name''].hasValue())
      && object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"batch/Job": "jobs", "apps/Deployment": "deployments", "apps/StatefulSet": "statefulsets",
      "leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob":
      "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs",
      "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob":
      "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper": "appwrappers", "trainer.kubeflow.org/TrainJob":
      "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"batch/Job": "jobs", "apps/Deployment":
      "deployments", "apps/StatefulSet": "statefulsets", "leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed())))
      || (oldObject != null && oldObject.metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue() && (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences || object.metadata.?annotations[?''kueue.x-k8s.io/workload''] != oldObject.metadata.?annotations[?''kueue.x-k8s.io/workload'']
      || object.metadata.?annotations[?''tidegate/charge''] != oldObject.metadata.?annotations[?''tidegate/charge''] || oldObject.metadata.labels.exists(key,
      object.metadata.?labels[?key] != oldObject.metadata.?labels[?key])) && !oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"batch/Job": "jobs",
      "apps/Deployment": "deployments", "apps/StatefulSet": "statefulsets", "leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"batch/Job":
      "jobs", "apps/Deployment": "deployments", "apps/StatefulSet": "statefulsets", "leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: pods.core.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/pods.core
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: concerned
    expression: 'object.metadata.?annotations[?''kueue.x-k8s.io/pod-suspending-parent''].hasValue() || object.metadata.?labels[?''kueue.x-k8s.io/managed''].hasValue()
      || (oldObject != null && oldObject.metadata.?labels[?''kueue.x-k8s.io/managed''].hasValue()) || (request.operation ==
      ''CREATE'' && !((object.metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue() || !object.metadata.?labels[?''kueue.x-k8s.io/queue-name''].hasValue())
      && object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"batch/Job": "jobs", "apps/Deployment": "deployments", "apps/StatefulSet": "statefulsets",
      "leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob":
      "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs",
      "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob":
      "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper": "appwrappers", "trainer.kubeflow.org/TrainJob":
      "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"batch/Job": "jobs", "apps/Deployment":
      "deployments", "apps/StatefulSet": "statefulsets", "leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed())))
      || (oldObject != null && oldObject.metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue() && (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences || object.metadata.?annotations[?''kueue.x-k8s.io/workload''] != oldObject.metadata.?annotations[?''kueue.x-k8s.io/workload'']
      || object.metadata.?annotations[?''tidegate/charge''] != oldObject.metadata.?annotations[?''tidegate/charge''] || oldObject.metadata.labels.exists(key,
      object.metadata.?labels[?key] != oldObject.metadata.?labels[?key])) && !oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"batch/Job": "jobs",
      "apps/Deployment": "deployments", "apps/StatefulSet": "statefulsets", "leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"batch/Job":
      "jobs", "apps/Deployment": "deployments", "apps/StatefulSet": "statefulsets", "leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unlabelled.pods.core.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/pods.core
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: managed
    expression: object.metadata.?annotations[?'kueue.x-k8s.io/pod-suspending-parent'].hasValue() || object.metadata.?labels[?'kueue.x-k8s.io/managed'].hasValue()
      || (oldObject != null && oldObject.metadata.?labels[?'kueue.x-k8s.io/managed'].hasValue()) || (oldObject != null &&
      oldObject.metadata.?labels[?'kueue.x-k8s.io/podset'].hasValue() && (object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences
      || object.metadata.?annotations[?'kueue.x-k8s.io/workload'] != oldObject.metadata.?annotations[?'kueue.x-k8s.io/workload']
      || object.metadata.?annotations[?'tidegate/charge'] != oldObject.metadata.?annotations[?'tidegate/charge'] || oldObject.metadata.labels.exists(key,
      object.metadata.?labels[?key] != oldObject.metadata.?labels[?key])))
  - name: concerned
    expression: 'object.metadata.?annotations[?''kueue.x-k8s.io/pod-suspending-parent''].hasValue() || object.metadata.?labels[?''kueue.x-k8s.io/managed''].hasValue()
      || (oldObject != null && oldObject.metadata.?labels[?''kueue.x-k8s.io/managed''].hasValue()) || (request.operation ==
      ''CREATE'' && !((object.metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue() || !object.metadata.?labels[?''kueue.x-k8s.io/queue-name''].hasValue())
      && object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"batch/Job": "jobs", "apps/Deployment": "deployments", "apps/StatefulSet": "statefulsets",
      "leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob":
      "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs",
      "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob":
      "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper": "appwrappers", "trainer.kubeflow.org/TrainJob":
      "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"batch/Job": "jobs", "apps/Deployment":
      "deployments", "apps/StatefulSet": "statefulsets", "leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed())))
      || (oldObject != null && oldObject.metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue() && (object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences || object.metadata.?annotations[?''kueue.x-k8s.io/workload''] != oldObject.metadata.?annotations[?''kueue.x-k8s.io/workload'']
      || object.metadata.?annotations[?''tidegate/charge''] != oldObject.metadata.?annotations[?''tidegate/charge''] || oldObject.metadata.labels.exists(key,
      object.metadata.?labels[?key] != oldObject.metadata.?labels[?key])) && !oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"batch/Job": "jobs",
      "apps/Deployment": "deployments", "apps/StatefulSet": "statefulsets", "leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"batch/Job":
      "jobs", "apps/Deployment": "deployments", "apps/StatefulSet": "statefulsets", "leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed()))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: child-jobs.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /child-job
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
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector: {}
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: has-a-queued-parent
    expression: 'object.spec.template.?metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue() && object.spec.?podReplacementPolicy.orValue('''')
      != ''Failed'' && object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true)'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: unmarked.child-jobs.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /child-job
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
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector: {}
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: has-a-parent
    expression: '!object.spec.template.?metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue() && object.spec.?podReplacementPolicy.orValue('''')
      != ''Failed'' && object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true)'
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 1
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: switched-jobs.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /switched-job
      port: 443
  rules:
  - apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
    operations:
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: tallied
    expression: '!has(object.spec.completions) && object.spec.suspend != oldObject.spec.suspend && (oldObject.spec.template.?metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue()
      || oldObject.metadata.?annotations.orValue({}).exists(key, key in [''tidegate/admission'', ''tidegate/workers'']))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: child-pods.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /mutate/pods.core
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
    operations:
    - CREATE
    scope: '*'
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector: {}
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: by-an-administrator
    expression: '!request.userInfo.username.startsWith(''system:'') && object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"batch/Job": "jobs",
      "apps/Deployment": "deployments", "apps/StatefulSet": "statefulsets", "leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets",
      "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob":
      "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"batch/Job":
      "jobs", "apps/Deployment": "deployments", "apps/StatefulSet": "statefulsets", "leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed())'
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: interrupted-pods.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /interrupted-pod
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods/status
    operations:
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
    - key: kueue.x-k8s.io/podset
      operator: Exists
  matchConditions:
  - name: concerned
    expression: 'has(oldObject.metadata.deletionTimestamp) && object.status.phase == ''Succeeded'' && oldObject.status.phase
      != ''Succeeded'' && (''batch.kubernetes.io/job-tracking'' in oldObject.metadata.?finalizers.orValue([]) || (object.metadata.labels[?''training.kubeflow.org/replica-type'']
      == optional.of(''worker'') && object.metadata.labels[?''training.kubeflow.org/replica-index''] != optional.of(''0'')
      && object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs"} && true)))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: copied-marks.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /marks
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - replicationcontrollers
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  - apiGroups:
    - apps
    apiVersions:
    - v1
    resources:
    - daemonsets
    - deployments
    - replicasets
    - statefulsets
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  - apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - cronjobs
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
      operator: DoesNotExist
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: copied
    expression: object.spec.?jobTemplate.orValue(object).?spec.?template.?metadata.?annotations[?'tidegate/charge'].hasValue()
      && (oldObject == null || oldObject.spec.?jobTemplate.orValue(oldObject).?spec.?template.?metadata.?annotations[?'tidegate/charge']
      != object.spec.?jobTemplate.orValue(object).?spec.?template.?metadata.?annotations[?'tidegate/charge']) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false))
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: marked-pods.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /marks
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
    operations:
    - CREATE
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
    - key: kueue.x-k8s.io/podset
      operator: Exists
    - key: kueue.x-k8s.io/managed
      operator: DoesNotExist
    - key: tidegate/seat
      operator: DoesNotExist
  matchConditions:
  - name: concerned
    expression: 'object.metadata.?annotations[?''kueue.x-k8s.io/workload''].hasValue() && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"batch/Job": "jobs",
      "leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob":
      "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs",
      "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob":
      "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper": "appwrappers", "trainer.kubeflow.org/TrainJob":
      "trainjobs"} && true)'
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
  reinvocationPolicy: Never
- name: workloads.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /guard
      port: 443
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    resources:
    - workloads
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  namespaceSelector: {}
  objectSelector: {}
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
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
    - provisioningrequestconfigs
    - resourceflavors
    - topologies
    - workloads
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  namespaceSelector: {}
  objectSelector: {}
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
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
  - apiGroups:
    - apps
    apiVersions:
    - v1
    resources:
    - deployments
    operations:
    - CREATE
    scope: '*'
  - apiGroups:
    - apps
    apiVersions:
    - v1
    resources:
    - statefulsets
    operations:
    - CREATE
    scope: '*'
  - apiGroups:
    - leaderworkerset.x-k8s.io
    apiVersions:
    - v1
    resources:
    - leaderworkersets
    operations:
    - CREATE
    scope: '*'
  - apiGroups:
    - jobset.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - jobsets
    operations:
    - CREATE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - jaxjobs
    operations:
    - CREATE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v2beta1
    resources:
    - mpijobs
    operations:
    - CREATE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - paddlejobs
    operations:
    - CREATE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - pytorchjobs
    operations:
    - CREATE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - tfjobs
    operations:
    - CREATE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - xgboostjobs
    operations:
    - CREATE
    scope: '*'
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayclusters
    operations:
    - CREATE
    scope: '*'
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayjobs
    operations:
    - CREATE
    scope: '*'
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayservices
    operations:
    - CREATE
    scope: '*'
  - apiGroups:
    - workload.codeflare.dev
    apiVersions:
    - v1beta2
    resources:
    - appwrappers
    operations:
    - CREATE
    scope: '*'
  - apiGroups:
    - trainer.kubeflow.org
    apiVersions:
    - v1alpha1
    resources:
    - trainjobs
    operations:
    - CREATE
    scope: '*'
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 1
  admissionReviewVersions:
  - v1
- name: unqueued-kinds.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /warn-of-kind
      port: 443
  rules:
  - apiGroups:
    - sparkoperator.k8s.io
    apiVersions:
    - v1beta2
    resources:
    - sparkapplications
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  - apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - cronjobs
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  - apiGroups:
    - apps
    apiVersions:
    - v1
    resources:
    - daemonsets
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  - apiGroups:
    - apps
    apiVersions:
    - v1
    resources:
    - replicasets
    operations:
    - CREATE
    - UPDATE
    scope: '*'
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - replicationcontrollers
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
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: newly-labelled
    expression: (oldObject == null || !oldObject.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue()) && !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false))
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 1
  admissionReviewVersions:
  - v1
- name: child-deletions.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /child-deletion
      port: 443
  rules:
  - apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - leaderworkerset.x-k8s.io
    apiVersions:
    - v1
    resources:
    - leaderworkersets
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - jobset.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - jobsets
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - jaxjobs
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v2beta1
    resources:
    - mpijobs
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - paddlejobs
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - pytorchjobs
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - tfjobs
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - xgboostjobs
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayclusters
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayjobs
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayservices
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - workload.codeflare.dev
    apiVersions:
    - v1beta2
    resources:
    - appwrappers
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - trainer.kubeflow.org
    apiVersions:
    - v1alpha1
    resources:
    - trainjobs
    operations:
    - DELETE
    scope: '*'
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector: {}
  matchConditions:
  - name: by-hand
    expression: 'oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && ((!request.userInfo.username.startsWith(''system:'')
      && oldObject.?spec.?template.?metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue()) || (!oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed())
      && !authorizer.group('''').resource(''namespaces'').subresource(''finalize'').check(''update'').allowed()))'
  - name: may-be-queued
    expression: '!(oldObject != null && oldObject.?spec.?suspend != optional.of(true) && ((request.kind.kind == ''Job'' &&
      !oldObject.?spec.?template.?metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue()) || (request.kind.kind == ''JobSet''
      && !oldObject.?spec.?replicatedJobs.orValue([]).exists(each, each.?template.?spec.?template.?metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue()))
      || (request.kind.kind == ''RayCluster'' && !oldObject.?spec.?headGroupSpec.?template.?metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue())))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
- name: unmarked.child-deletions.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /child-deletion
      port: 443
  rules:
  - apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - leaderworkerset.x-k8s.io
    apiVersions:
    - v1
    resources:
    - leaderworkersets
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - jobset.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - jobsets
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - jaxjobs
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v2beta1
    resources:
    - mpijobs
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - paddlejobs
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - pytorchjobs
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - tfjobs
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - xgboostjobs
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayclusters
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayjobs
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayservices
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - workload.codeflare.dev
    apiVersions:
    - v1beta2
    resources:
    - appwrappers
    operations:
    - DELETE
    scope: '*'
  - apiGroups:
    - trainer.kubeflow.org
    apiVersions:
    - v1alpha1
    resources:
    - trainjobs
    operations:
    - DELETE
    scope: '*'
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector: {}
  matchConditions:
  - name: by-hand
    expression: 'oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && ((!request.userInfo.username.startsWith(''system:'')
      && oldObject.?spec.?template.?metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue()) || (!oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && authorizer.group(owner.apiVersion.split(''/'')[0]).resource({"leaderworkerset.x-k8s.io/LeaderWorkerSet":
      "leaderworkersets", "jobset.x-k8s.io/JobSet": "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs",
      "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob":
      "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"}[(owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind)]).subresource(''status'').namespace(request.namespace).name(owner.name).check(''update'').allowed())
      && !authorizer.group('''').resource(''namespaces'').subresource(''finalize'').check(''update'').allowed()))'
  - name: runs-unmarked
    expression: oldObject != null && oldObject.?spec.?suspend != optional.of(true) && ((request.kind.kind == 'Job' && !oldObject.?spec.?template.?metadata.?labels[?'kueue.x-k8s.io/podset'].hasValue())
      || (request.kind.kind == 'JobSet' && !oldObject.?spec.?replicatedJobs.orValue([]).exists(each, each.?template.?spec.?template.?metadata.?labels[?'kueue.x-k8s.io/podset'].hasValue()))
      || (request.kind.kind == 'RayCluster' && !oldObject.?spec.?headGroupSpec.?template.?metadata.?labels[?'kueue.x-k8s.io/podset'].hasValue()))
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
- name: succeeded.child-deletions.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /child-deletion
      port: 443
  rules:
  - apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
    operations:
    - DELETE
    scope: '*'
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector: {}
  matchConditions:
  - name: succeeded
    expression: 'oldObject.?status.?conditions.orValue([]).exists(each, each.type == ''Complete'') && oldObject.?spec.?template.?metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue()
      && oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "jobset.x-k8s.io/JobSet":
      "jobsets", "kubeflow.org/JAXJob": "jaxjobs", "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs",
      "kubeflow.org/PyTorchJob": "pytorchjobs", "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs",
      "ray.io/RayCluster": "rayclusters", "ray.io/RayJob": "rayjobs", "ray.io/RayService": "rayservices", "workload.codeflare.dev/AppWrapper":
      "appwrappers", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true)'
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
- name: successors.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /successor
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
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayclusters
    operations:
    - CREATE
    scope: '*'
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector: {}
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: starts-a-jobs-pods
    expression: 'object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"leaderworkerset.x-k8s.io/LeaderWorkerSet": "leaderworkersets", "kubeflow.org/JAXJob": "jaxjobs",
      "kubeflow.org/MPIJob": "mpijobs", "kubeflow.org/PaddleJob": "paddlejobs", "kubeflow.org/PyTorchJob": "pytorchjobs",
      "kubeflow.org/TFJob": "tfjobs", "kubeflow.org/XGBoostJob": "xgboostjobs", "ray.io/RayCluster": "rayclusters", "ray.io/RayJob":
      "rayjobs", "ray.io/RayService": "rayservices", "trainer.kubeflow.org/TrainJob": "trainjobs"} && true) && object.?spec.?suspend
      != optional.of(true) && (object.?spec.?template.?metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue() || object.?spec.?headGroupSpec.?template.?metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue())'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
- name: waiting.successors.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /successor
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
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayclusters
    operations:
    - CREATE
    scope: '*'
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector: {}
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: starts-a-jobs-pods
    expression: 'object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0]
      + ''/'' + owner.kind) in {"jobset.x-k8s.io/JobSet": "jobsets", "workload.codeflare.dev/AppWrapper": "appwrappers"} &&
      true) && object.?spec.?suspend != optional.of(true) && (object.?spec.?template.?metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue()
      || object.?spec.?headGroupSpec.?template.?metadata.?labels[?''kueue.x-k8s.io/podset''].hasValue())'
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
- name: elastic-pods.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /elastic-pod
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
    operations:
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
    - key: kueue.x-k8s.io/podset
      operator: Exists
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: escapes
    expression: oldObject.metadata.?annotations[?'kueue.x-k8s.io/workload-slice-name'].hasValue() && (object.metadata.?labels[?'kueue.x-k8s.io/podset']
      != oldObject.metadata.?labels[?'kueue.x-k8s.io/podset'] || object.metadata.?annotations[?'kueue.x-k8s.io/workload']
      != oldObject.metadata.?annotations[?'kueue.x-k8s.io/workload'] || object.metadata.?annotations[?'kueue.x-k8s.io/workload-slice-name']
      != oldObject.metadata.?annotations[?'kueue.x-k8s.io/workload-slice-name'] || (oldObject.spec.?schedulingGates.orValue([]).exists(gate,
      gate.name == 'kueue.x-k8s.io/elastic-job') && !object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'kueue.x-k8s.io/elastic-job')))
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
- name: placed-pods.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /placed-pod
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
    operations:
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
    - key: kueue.x-k8s.io/podset
      operator: Exists
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: escapes
    expression: (oldObject.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'kueue.x-k8s.io/topology') && !object.spec.?schedulingGates.orValue([]).exists(gate,
      gate.name == 'kueue.x-k8s.io/topology'))
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
- name: seated-pods.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /seated-pod
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
    operations:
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
    - key: kueue.x-k8s.io/podset
      operator: Exists
  matchConditions:
  - name: written-by-another
    expression: '!(request.userInfo.username == "system:serviceaccount:tidegate-system:tidegate" && has(request.options.fieldManager)
      && request.options.fieldManager == ''tidegate'') && (request.operation == ''CREATE'' || object.?spec != oldObject.?spec
      || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)'
  - name: escapes
    expression: (oldObject.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'tidegate/seat') && !object.spec.?schedulingGates.orValue([]).exists(gate,
      gate.name == 'tidegate/seat')) || oldObject.metadata.?labels[?'tidegate/seat'].hasValue() != object.metadata.?labels[?'tidegate/seat'].hasValue()
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
- name: resized-pods.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /resized-pod
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods/resize
    operations:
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
    - key: kueue.x-k8s.io/podset
      operator: Exists
  matchConditions:
  - name: concerned
    expression: '!oldObject.metadata.labels[?''kueue.x-k8s.io/managed''].hasValue()'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
- name: uncharged-pods.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /larger-pod
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
    operations:
    - CREATE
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
    - key: kueue.x-k8s.io/podset
      operator: Exists
  matchConditions:
  - name: concerned
    expression: (!(object.metadata.labels[?'tidegate/seat'].hasValue() && object.spec.?schedulingGates.orValue([]).exists(gate,
      gate.name == 'tidegate/seat'))) && (!(object.metadata.labels[?'kueue.x-k8s.io/managed'].hasValue() && object.spec.?schedulingGates.orValue([]).exists(gate,
      gate.name == 'kueue.x-k8s.io/admission'))) && (object.metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue() &&
      !object.metadata.?annotations[?'tidegate/charge'].hasValue())
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
- name: larger-pods.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /larger-pod
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
    operations:
    - CREATE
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
    - key: kueue.x-k8s.io/podset
      operator: Exists
  matchConditions:
  - name: concerned
    expression: '(!(object.metadata.labels[?''tidegate/seat''].hasValue() && object.spec.?schedulingGates.orValue([]).exists(gate,
      gate.name == ''tidegate/seat''))) && (!(object.metadata.labels[?''kueue.x-k8s.io/managed''].hasValue() && object.spec.?schedulingGates.orValue([]).exists(gate,
      gate.name == ''kueue.x-k8s.io/admission''))) && (object.metadata.labels[?''tidegate/seat''].hasValue() || (object.metadata.?annotations[?''tidegate/charge''].hasValue()
      && [[([''''] + object.metadata.?annotations[?''tidegate/charge''].value().findAll(''"(amounts|allowed)":[{][^}]*''))].map(found,
      found[size(found) - 1])[0].findAll(''[^"]+":[0-9]+'').map(each, each.split(''":''))].exists(entries, (size(object.spec.containers)
      + size(object.spec.?initContainers.orValue([]))) * size(entries) > 2000 || ((object.spec.containers + object.spec.?initContainers.orValue([])).map(one,
      one.?resources.?requests.orValue({})) + [object.spec.?resources.?requests.orValue({}), object.spec.?overhead.orValue({})]).exists(part,
      part.exists(name, string(part[name]) != ''0'' && ![].exists(prefix, string(name).startsWith(prefix)) && !entries.exists(entry,
      entry[0] == name))) || entries.exists(entry, ![].exists(prefix, entry[0].startsWith(prefix)) && (object.spec.?resources.?requests[?entry[0]].hasValue()
      ? [quantity(string(object.spec.?resources.?requests[?entry[0]].orValue(''0''))).asApproximateFloat()] : [([0.0] + object.spec.containers.map(one,
      quantity(string(one.?resources.?requests[?entry[0]].orValue(''0''))).asApproximateFloat())).sum() + ([0.0] + object.spec.?initContainers.orValue([]).filter(one,
      one.?restartPolicy.orValue('''') == ''Always'').map(one, quantity(string(one.?resources.?requests[?entry[0]].orValue(''0''))).asApproximateFloat())).sum()]
      + (size(object.spec.?initContainers.orValue([])) <= 8 ? object.spec.?initContainers.orValue([]).map(init, quantity(string(init.?resources.?requests[?entry[0]].orValue(''0''))).asApproximateFloat()
      + ([0.0] + object.spec.?initContainers.orValue([]).filter(one, one.?restartPolicy.orValue('''') == ''Always'').filter(one,
      object.spec.?initContainers.orValue([]).map(any, string(any.name)).indexOf(string(one.name)) < object.spec.?initContainers.orValue([]).map(any,
      string(any.name)).indexOf(string(init.name))).map(one, quantity(string(one.?resources.?requests[?entry[0]].orValue(''0''))).asApproximateFloat())).sum())
      : [([0.0] + object.spec.?initContainers.orValue([]).filter(one, one.?restartPolicy.orValue('''') == ''Always'').map(one,
      quantity(string(one.?resources.?requests[?entry[0]].orValue(''0''))).asApproximateFloat())).sum()].map(beside, object.spec.?initContainers.orValue([]).map(init,
      init.?restartPolicy.orValue('''') != ''Always'', quantity(string(init.?resources.?requests[?entry[0]].orValue(''0''))).asApproximateFloat()
      + beside))[0])).exists(need, need + quantity(string(object.spec.?overhead[?entry[0]].orValue(''0''))).asApproximateFloat()
      > double(entry[1]) / (entry[0] == ''cpu'' ? 1000.0 : 1.0) * 1.000000000001)))))'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
- name: long-deletions.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /long-deletion
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
    operations:
    - DELETE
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
    - key: kueue.x-k8s.io/podset
      operator: Exists
  matchConditions:
  - name: concerned
    expression: request.options.?gracePeriodSeconds.orValue(0) > 3600 && request.options.?gracePeriodSeconds.orValue(0) >
      oldObject.spec.terminationGracePeriodSeconds
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
- name: long-evictions.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /long-deletion
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods/eviction
    operations:
    - CREATE
    scope: '*'
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector: {}
  matchConditions:
  - name: concerned
    expression: object.?deleteOptions.?gracePeriodSeconds.orValue(0) > 3600
  - name: by-a-tenant
    expression: '!authorizer.group('''').resource(''nodes'').check(''patch'').allowed()'
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: None
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
- name: draining.long-evictions.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /long-deletion
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods/eviction
    operations:
    - CREATE
    scope: '*'
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - tidegate-system
  objectSelector: {}
  matchConditions:
  - name: concerned
    expression: object.?deleteOptions.?gracePeriodSeconds.orValue(0) > 3600
  - name: by-a-drainer
    expression: authorizer.group('').resource('nodes').check('patch').allowed()
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: None
  timeoutSeconds: 1
  admissionReviewVersions:
  - v1
- name: dismissed-pods.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /dismissed-pod
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods/status
    operations:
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
    - key: kueue.x-k8s.io/podset
      operator: Exists
  matchConditions:
  - name: concerned
    expression: 'has(oldObject.metadata.deletionTimestamp) && object.status.phase == ''Failed'' && oldObject.status.phase
      != ''Failed'' && !(''batch.kubernetes.io/job-tracking'' in oldObject.metadata.?finalizers.orValue([])) && object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"batch/Job": "jobs"}
      && true)'
  - name: has-a-fail-job-rule
    expression: object.metadata.?annotations[?'tidegate/charge'].orValue('').contains('"hasFailJobRule"')
  matchPolicy: Equivalent
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  admissionReviewVersions:
  - v1
- name: uncharged.dismissed-pods.tidegate.kueue.x-k8s.io
  clientConfig:
    service:
      namespace: tidegate-system
      name: tidegate-webhook-service
      path: /dismissed-pod
      port: 443
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods/status
    operations:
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
    - key: kueue.x-k8s.io/podset
      operator: Exists
  matchConditions:
  - name: concerned
    expression: 'has(oldObject.metadata.deletionTimestamp) && object.status.phase == ''Failed'' && oldObject.status.phase
      != ''Failed'' && !(''batch.kubernetes.io/job-tracking'' in oldObject.metadata.?finalizers.orValue([])) && object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && (owner.apiVersion.split(''/'')[0] + ''/'' + owner.kind) in {"batch/Job": "jobs"}
      && true)'
  - name: uncharged
    expression: object.metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue() && !object.metadata.?annotations[?'tidegate/charge'].hasValue()
  matchPolicy: Equivalent
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  timeoutSeconds: 1
  admissionReviewVersions:
  - v1
