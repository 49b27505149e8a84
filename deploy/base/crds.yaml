# Written by `tidegate manifests --output-dir`. Change it with an overlay, not by hand.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourceflavors.kueue.x-k8s.io
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: api
spec:
  group: kueue.x-k8s.io
  names:
    kind: ResourceFlavor
    listKind: ResourceFlavorList
    plural: resourceflavors
    singular: resourceflavor
    shortNames:
    - flavor
    - flavors
    - rf
  scope: Cluster
  versions:
  - name: v1beta1
    served: true
    storage: false
    schema:
      openAPIV3Schema:
        description: A kind of hardware or capacity, and the nodes that have it.
        type: object
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              nodeLabels:
                type: object
                additionalProperties:
                  type: string
                maxProperties: 8
                description: The labels of this flavor's nodes. Admitted pods get them as a node selector.
              nodeTaints:
                type: array
                items:
                  type: object
                  required:
                  - key
                  - effect
                  properties:
                    key:
                      type: string
                    value:
                      type: string
                    effect:
                      type: string
                      enum:
                      - NoExecute
                      - NoSchedule
                      - PreferNoSchedule
                    timeAdded:
                      type: string
                maxItems: 8
                description: Only workloads that tolerate these can have this flavor.
              tolerations:
                type: array
                items:
                  type: object
                  properties:
                    key:
                      type: string
                    operator:
                      type: string
                      enum:
                      - ''
                      - Equal
                      - Exists
                      - Gt
                      - Lt
                    value:
                      type: string
                    effect:
                      type: string
                      enum:
                      - ''
                      - NoExecute
                      - NoSchedule
                      - PreferNoSchedule
                    tolerationSeconds:
                      type: integer
                      format: int64
                maxItems: 8
                description: Added to the pods that are admitted on this flavor.
              topologyName:
                type: string
                maxLength: 253
                pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)?$
                description: The Topology by which pods are placed on this flavor's nodes.
          kind:
            type: string
    deprecated: true
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 is deprecated: use kueue.x-k8s.io/v1beta2'
  - name: v1beta2
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: A kind of hardware or capacity, and the nodes that have it.
        type: object
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              nodeLabels:
                type: object
                additionalProperties:
                  type: string
                maxProperties: 8
                description: The labels of this flavor's nodes. Admitted pods get them as a node selector.
              nodeTaints:
                type: array
                items:
                  type: object
                  required:
                  - key
                  - effect
                  properties:
                    key:
                      type: string
                    value:
                      type: string
                    effect:
                      type: string
                      enum:
                      - NoExecute
                      - NoSchedule
                      - PreferNoSchedule
                    timeAdded:
                      type: string
                maxItems: 8
                description: Only workloads that tolerate these can have this flavor.
              tolerations:
                type: array
                items:
                  type: object
                  properties:
                    key:
                      type: string
                    operator:
                      type: string
                      enum:
                      - ''
                      - Equal
                      - Exists
                      - Gt
                      - Lt
                    value:
                      type: string
                    effect:
                      type: string
                      enum:
                      - ''
                      - NoExecute
                      - NoSchedule
                      - PreferNoSchedule
                    tolerationSeconds:
                      type: integer
                      format: int64
                maxItems: 8
                description: Added to the pods that are admitted on this flavor.
              topologyName:
                type: string
                maxLength: 253
                pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)?$
                description: The Topology by which pods are placed on this flavor's nodes.
          kind:
            type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterqueues.kueue.x-k8s.io
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: api
spec:
  group: kueue.x-k8s.io
  names:
    kind: ClusterQueue
    listKind: ClusterQueueList
    plural: clusterqueues
    singular: clusterqueue
    shortNames:
    - cq
  scope: Cluster
  versions:
  - name: v1beta1
    served: true
    storage: false
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Cohort
      type: string
      jsonPath: .spec.cohort
    - name: Strategy
      type: string
      jsonPath: .spec.queueingStrategy
      priority: 1
    - name: Pending Workloads
      type: integer
      jsonPath: .status.pendingWorkloads
    - name: Admitted Workloads
      type: integer
      jsonPath: .status.admittedWorkloads
      priority: 1
    schema:
      openAPIV3Schema:
        description: A pool of quota, with the rules for ordering, borrowing and preempting in it.
        type: object
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              resourceGroups:
                type: array
                items:
                  type: object
                  required:
                  - coveredResources
                  - flavors
                  properties:
                    coveredResources:
                      type: array
                      items:
                        type: string
                      minItems: 1
                      maxItems: 64
                      description: Each flavor must list exactly these, in this order.
                    flavors:
                      type: array
                      items:
                        type: object
                        required:
                        - name
                        - resources
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*$
                          resources:
                            type: array
                            items:
                              type: object
                              required:
                              - name
                              - nominalQuota
                              properties:
                                name:
                                  type: string
                                nominalQuota:
                                  x-kubernetes-preserve-unknown-fields: true
                                  description: The quantity that is its own, such as 2, 500m or 1.5Gi.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                borrowingLimit:
                                  x-kubernetes-preserve-unknown-fields: true
                                  description: The most that it may borrow on top of that. No limit if left out.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                lendingLimit:
                                  x-kubernetes-preserve-unknown-fields: true
                                  description: The most that others may borrow from it. No limit if left out.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            minItems: 1
                            maxItems: 64
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                            - name
                      minItems: 1
                      maxItems: 64
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - name
                      description: Tried in order.
                maxItems: 16
                description: Its quota. The resources of one group are always taken from the same flavor.
              queueingStrategy:
                type: string
                enum:
                - BestEffortFIFO
                - StrictFIFO
                default: BestEffortFIFO
                description: Under StrictFIFO a workload that does not fit holds up those behind it.
              namespaceSelector:
                type: object
                properties:
                  matchLabels:
                    type: object
                    additionalProperties:
                      type: string
                  matchExpressions:
                    type: array
                    items:
                      type: object
                      required:
                      - key
                      - operator
                      properties:
                        key:
                          type: string
                        operator:
                          type: string
                          enum:
                          - DoesNotExist
                          - Exists
                          - In
                          - NotIn
                        values:
                          type: array
                          items:
                            type: string
                x-kubernetes-map-type: atomic
                description: 'The namespaces that may use it: {} means all, and leaving it out means none.'
              flavorFungibility:
                type: object
                properties:
                  whenCanBorrow:
                    type: string
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    - Borrow
                    default: MayStopSearch
                    description: MayStopSearch takes the first flavor that fits by borrowing.
                  whenCanPreempt:
                    type: string
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    - Preempt
                    default: TryNextFlavor
                    description: MayStopSearch takes the first flavor that fits by preempting.
                  preference:
                    type: string
                    enum:
                    - BorrowingOverPreemption
                    - PreemptionOverBorrowing
                    description: Which to choose when all flavors have been tried and none fits without either.
                default: {}
                description: Whether to borrow or preempt in one flavor before trying the next.
              preemption:
                type: object
                properties:
                  withinClusterQueue:
                    type: string
                    enum:
                    - LowerOrNewerEqualPriority
                    - LowerPriority
                    - Never
                    default: Never
                    description: Which workloads of the same ClusterQueue may be evicted.
                  reclaimWithinCohort:
                    type: string
                    enum:
                    - Any
                    - LowerPriority
                    - Never
                    default: Never
                    description: Which workloads of ClusterQueues that are borrowing may be evicted.
                  borrowWithinCohort:
                    type: object
                    properties:
                      policy:
                        type: string
                        enum:
                        - LowerPriority
                        - Never
                        default: Never
                      maxPriorityThreshold:
                        type: integer
                        format: int32
                        description: Only workloads up to this priority are evicted.
                    default: {}
                    description: Whether a workload may evict those even though it must borrow itself.
                default: {}
                description: Which running workloads a waiting one may evict.
              admissionChecksStrategy:
                type: object
                required:
                - admissionChecks
                properties:
                  admissionChecks:
                    type: array
                    items:
                      type: object
                      required:
                      - name
                      properties:
                        name:
                          type: string
                          minLength: 1
                          maxLength: 316
                        onFlavors:
                          type: array
                          items:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*$
                          maxItems: 64
                          x-kubernetes-list-type: set
                          description: The flavors on which the check applies. All, if left out.
                    minItems: 1
                    maxItems: 64
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - name
                description: Checks that must pass after quota is reserved and before a workload starts.
              stopPolicy:
                type: string
                enum:
                - Hold
                - HoldAndDrain
                - None
                default: None
                description: Hold starts nothing new; HoldAndDrain also evicts what runs.
              fairSharing:
                type: object
                properties:
                  weight:
                    x-kubernetes-preserve-unknown-fields: true
                    description: A quantity, such as 2, 500m or 1.5Gi.
                    pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    default: 1
                description: Its weight when unused quota is shared out.
              admissionScope:
                type: object
                required:
                - admissionMode
                properties:
                  admissionMode:
                    type: string
                    enum:
                    - NoAdmissionFairSharing
                    - UsageBasedAdmissionFairSharing
                description: UsageBasedAdmissionFairSharing serves first the LocalQueue that has used least.
              concurrentAdmissionPolicy:
                type: object
                required:
                - migration
                properties:
                  migration:
                    type: object
                    required:
                    - mode
                    properties:
                      mode:
                        type: string
                        enum:
                        - RetainFirstAdmission
                        - TryPreferredFlavors
                      constraints:
                        type: object
                        properties:
                          lastAcceptableFlavorName:
                            type: string
                            maxLength: 253
                            pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)?$
                description: Accepted, and without effect.
              cohort:
                type: string
                maxLength: 253
                pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)?$
                description: The cohort in which it borrows and lends. No Cohort object is needed.
              admissionChecks:
                type: array
                items:
                  type: string
          kind:
            type: string
          status:
            type: object
            properties:
              conditions:
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              pendingWorkloads:
                type: integer
                format: int32
                minimum: 0
              reservingWorkloads:
                type: integer
                format: int32
                minimum: 0
              admittedWorkloads:
                type: integer
                format: int32
                minimum: 0
              flavorsReservation:
                type: array
                items:
                  type: object
                  required:
                  - name
                  - resources
                  properties:
                    name:
                      type: string
                    resources:
                      type: array
                      items:
                        type: object
                        required:
                        - name
                        properties:
                          name:
                            type: string
                          total:
                            x-kubernetes-preserve-unknown-fields: true
                            description: A quantity, such as 2, 500m or 1.5Gi.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          borrowed:
                            x-kubernetes-preserve-unknown-fields: true
                            description: A quantity, such as 2, 500m or 1.5Gi.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - name
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
              flavorsUsage:
                type: array
                items:
                  type: object
                  required:
                  - name
                  - resources
                  properties:
                    name:
                      type: string
                    resources:
                      type: array
                      items:
                        type: object
                        required:
                        - name
                        properties:
                          name:
                            type: string
                          total:
                            x-kubernetes-preserve-unknown-fields: true
                            description: A quantity, such as 2, 500m or 1.5Gi.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          borrowed:
                            x-kubernetes-preserve-unknown-fields: true
                            description: A quantity, such as 2, 500m or 1.5Gi.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - name
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
              fairSharing:
                type: object
                required:
                - weightedShare
                properties:
                  weightedShare:
                    type: integer
                    format: int64
    deprecated: true
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 is deprecated: use kueue.x-k8s.io/v1beta2'
  - name: v1beta2
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Cohort
      type: string
      jsonPath: .spec.cohortName
    - name: Strategy
      type: string
      jsonPath: .spec.queueingStrategy
      priority: 1
    - name: Pending Workloads
      type: integer
      jsonPath: .status.pendingWorkloads
    - name: Admitted Workloads
      type: integer
      jsonPath: .status.admittedWorkloads
      priority: 1
    schema:
      openAPIV3Schema:
        description: A pool of quota, with the rules for ordering, borrowing and preempting in it.
        type: object
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              resourceGroups:
                type: array
                items:
                  type: object
                  required:
                  - coveredResources
                  - flavors
                  properties:
                    coveredResources:
                      type: array
                      items:
                        type: string
                      minItems: 1
                      maxItems: 64
                      description: Each flavor must list exactly these, in this order.
                    flavors:
                      type: array
                      items:
                        type: object
                        required:
                        - name
                        - resources
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*$
                          resources:
                            type: array
                            items:
                              type: object
                              required:
                              - name
                              - nominalQuota
                              properties:
                                name:
                                  type: string
                                nominalQuota:
                                  x-kubernetes-preserve-unknown-fields: true
                                  description: The quantity that is its own, such as 2, 500m or 1.5Gi.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                borrowingLimit:
                                  x-kubernetes-preserve-unknown-fields: true
                                  description: The most that it may borrow on top of that. No limit if left out.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                lendingLimit:
                                  x-kubernetes-preserve-unknown-fields: true
                                  description: The most that others may borrow from it. No limit if left out.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            minItems: 1
                            maxItems: 64
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                            - name
                      minItems: 1
                      maxItems: 64
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - name
                      description: Tried in order.
                maxItems: 16
                description: Its quota. The resources of one group are always taken from the same flavor.
              cohortName:
                type: string
                maxLength: 253
                pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)?$
                description: The cohort in which it borrows and lends. No Cohort object is needed.
              queueingStrategy:
                type: string
                enum:
                - BestEffortFIFO
                - StrictFIFO
                default: BestEffortFIFO
                description: Under StrictFIFO a workload that does not fit holds up those behind it.
              namespaceSelector:
                type: object
                properties:
                  matchLabels:
                    type: object
                    additionalProperties:
                      type: string
                  matchExpressions:
                    type: array
                    items:
                      type: object
                      required:
                      - key
                      - operator
                      properties:
                        key:
                          type: string
                        operator:
                          type: string
                          enum:
                          - DoesNotExist
                          - Exists
                          - In
                          - NotIn
                        values:
                          type: array
                          items:
                            type: string
                x-kubernetes-map-type: atomic
                description: 'The namespaces that may use it: {} means all, and leaving it out means none.'
              flavorFungibility:
                type: object
                properties:
                  whenCanBorrow:
                    type: string
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    default: MayStopSearch
                    description: MayStopSearch takes the first flavor that fits by borrowing.
                  whenCanPreempt:
                    type: string
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    default: TryNextFlavor
                    description: MayStopSearch takes the first flavor that fits by preempting.
                  preference:
                    type: string
                    enum:
                    - BorrowingOverPreemption
                    - PreemptionOverBorrowing
                    description: Which to choose when all flavors have been tried and none fits without either.
                default: {}
                description: Whether to borrow or preempt in one flavor before trying the next.
              preemption:
                type: object
                properties:
                  withinClusterQueue:
                    type: string
                    enum:
                    - LowerOrNewerEqualPriority
                    - LowerPriority
                    - Never
                    default: Never
                    description: Which workloads of the same ClusterQueue may be evicted.
                  reclaimWithinCohort:
                    type: string
                    enum:
                    - Any
                    - LowerPriority
                    - Never
                    default: Never
                    description: Which workloads of ClusterQueues that are borrowing may be evicted.
                  borrowWithinCohort:
                    type: object
                    properties:
                      policy:
                        type: string
                        enum:
                        - LowerPriority
                        - Never
                        default: Never
                      maxPriorityThreshold:
                        type: integer
                        format: int32
                        description: Only workloads up to this priority are evicted.
                    default: {}
                    description: Whether a workload may evict those even though it must borrow itself.
                default: {}
                description: Which running workloads a waiting one may evict.
              admissionChecksStrategy:
                type: object
                required:
                - admissionChecks
                properties:
                  admissionChecks:
                    type: array
                    items:
                      type: object
                      required:
                      - name
                      properties:
                        name:
                          type: string
                          minLength: 1
                          maxLength: 316
                        onFlavors:
                          type: array
                          items:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*$
                          maxItems: 64
                          x-kubernetes-list-type: set
                          description: The flavors on which the check applies. All, if left out.
                    minItems: 1
                    maxItems: 64
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - name
                description: Checks that must pass after quota is reserved and before a workload starts.
              stopPolicy:
                type: string
                enum:
                - Hold
                - HoldAndDrain
                - None
                default: None
                description: Hold starts nothing new; HoldAndDrain also evicts what runs.
              fairSharing:
                type: object
                properties:
                  weight:
                    x-kubernetes-preserve-unknown-fields: true
                    description: A quantity, such as 2, 500m or 1.5Gi.
                    pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    default: 1
                description: Its weight when unused quota is shared out.
              admissionScope:
                type: object
                required:
                - admissionMode
                properties:
                  admissionMode:
                    type: string
                    enum:
                    - NoAdmissionFairSharing
                    - UsageBasedAdmissionFairSharing
                description: UsageBasedAdmissionFairSharing serves first the LocalQueue that has used least.
              concurrentAdmissionPolicy:
                type: object
                required:
                - migration
                properties:
                  migration:
                    type: object
                    required:
                    - mode
                    properties:
                      mode:
                        type: string
                        enum:
                        - RetainFirstAdmission
                        - TryPreferredFlavors
                      constraints:
                        type: object
                        properties:
                          lastAcceptableFlavorName:
                            type: string
                            maxLength: 253
                            pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)?$
                description: Accepted, and without effect.
          kind:
            type: string
          status:
            type: object
            properties:
              conditions:
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              pendingWorkloads:
                type: integer
                format: int32
                minimum: 0
              reservingWorkloads:
                type: integer
                format: int32
                minimum: 0
              admittedWorkloads:
                type: integer
                format: int32
                minimum: 0
              flavorsReservation:
                type: array
                items:
                  type: object
                  required:
                  - name
                  - resources
                  properties:
                    name:
                      type: string
                    resources:
                      type: array
                      items:
                        type: object
                        required:
                        - name
                        properties:
                          name:
                            type: string
                          total:
                            x-kubernetes-preserve-unknown-fields: true
                            description: A quantity, such as 2, 500m or 1.5Gi.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          borrowed:
                            x-kubernetes-preserve-unknown-fields: true
                            description: A quantity, such as 2, 500m or 1.5Gi.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - name
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
              flavorsUsage:
                type: array
                items:
                  type: object
                  required:
                  - name
                  - resources
                  properties:
                    name:
                      type: string
                    resources:
                      type: array
                      items:
                        type: object
                        required:
                        - name
                        properties:
                          name:
                            type: string
                          total:
                            x-kubernetes-preserve-unknown-fields: true
                            description: A quantity, such as 2, 500m or 1.5Gi.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          borrowed:
                            x-kubernetes-preserve-unknown-fields: true
                            description: A quantity, such as 2, 500m or 1.5Gi.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - name
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
              fairSharing:
                type: object
                required:
                - weightedShare
                properties:
                  weightedShare:
                    type: integer
                    format: int64
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions:
      - v1
      clientConfig:
        service:
          namespace: tidegate-system
          name: tidegate-webhook-service
          path: /convert
          port: 443
        url: null
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: localqueues.kueue.x-k8s.io
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: api
spec:
  group: kueue.x-k8s.io
  names:
    kind: LocalQueue
    listKind: LocalQueueList
    plural: localqueues
    singular: localqueue
    shortNames:
    - queue
    - queues
    - lq
  scope: Namespaced
  versions:
  - name: v1beta1
    served: true
    storage: false
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: ClusterQueue
      type: string
      jsonPath: .spec.clusterQueue
    - name: Pending Workloads
      type: integer
      jsonPath: .status.pendingWorkloads
    - name: Admitted Workloads
      type: integer
      jsonPath: .status.admittedWorkloads
    schema:
      openAPIV3Schema:
        description: A namespace's way into a ClusterQueue. Jobs name one in their queue label.
        type: object
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              clusterQueue:
                type: string
                maxLength: 253
                pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)?$
                description: The ClusterQueue whose quota it uses. It cannot be changed.
              stopPolicy:
                type: string
                enum:
                - Hold
                - HoldAndDrain
                - None
                default: None
                description: Hold starts nothing new; HoldAndDrain also evicts what runs.
              fairSharing:
                type: object
                properties:
                  weight:
                    x-kubernetes-preserve-unknown-fields: true
                    description: A quantity, such as 2, 500m or 1.5Gi.
                    pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    default: 1
                description: Its weight when a ClusterQueue orders its LocalQueues by their usage.
          kind:
            type: string
          status:
            type: object
            properties:
              conditions:
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              pendingWorkloads:
                type: integer
                format: int32
                minimum: 0
              reservingWorkloads:
                type: integer
                format: int32
                minimum: 0
              admittedWorkloads:
                type: integer
                format: int32
                minimum: 0
              flavorsReservation:
                type: array
                items:
                  type: object
                  required:
                  - name
                  - resources
                  properties:
                    name:
                      type: string
                    resources:
                      type: array
                      items:
                        type: object
                        required:
                        - name
                        properties:
                          name:
                            type: string
                          total:
                            x-kubernetes-preserve-unknown-fields: true
                            description: A quantity, such as 2, 500m or 1.5Gi.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - name
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
              fairSharing:
                type: object
                required:
                - weightedShare
                properties:
                  weightedShare:
                    type: integer
                    format: int64
                  admissionFairSharingStatus:
                    type: object
                    required:
                    - consumedResources
                    - lastUpdate
                    properties:
                      consumedResources:
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                          description: A quantity, such as 2, 500m or 1.5Gi.
                          pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      lastUpdate:
                        type: string
                        format: date-time
              flavorUsage:
                type: array
                items:
                  type: object
                  required:
                  - name
                  - resources
                  properties:
                    name:
                      type: string
                    resources:
                      type: array
                      items:
                        type: object
                        required:
                        - name
                        properties:
                          name:
                            type: string
                          total:
                            x-kubernetes-preserve-unknown-fields: true
                            description: A quantity, such as 2, 500m or 1.5Gi.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - name
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
    deprecated: true
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 is deprecated: use kueue.x-k8s.io/v1beta2'
  - name: v1beta2
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: ClusterQueue
      type: string
      jsonPath: .spec.clusterQueue
    - name: Pending Workloads
      type: integer
      jsonPath: .status.pendingWorkloads
    - name: Admitted Workloads
      type: integer
      jsonPath: .status.admittedWorkloads
    schema:
      openAPIV3Schema:
        description: A namespace's way into a ClusterQueue. Jobs name one in their queue label.
        type: object
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              clusterQueue:
                type: string
                maxLength: 253
                pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)?$
                description: The ClusterQueue whose quota it uses. It cannot be changed.
              stopPolicy:
                type: string
                enum:
                - Hold
                - HoldAndDrain
                - None
                default: None
                description: Hold starts nothing new; HoldAndDrain also evicts what runs.
              fairSharing:
                type: object
                properties:
                  weight:
                    x-kubernetes-preserve-unknown-fields: true
                    description: A quantity, such as 2, 500m or 1.5Gi.
                    pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    default: 1
                description: Its weight when a ClusterQueue orders its LocalQueues by their usage.
          kind:
            type: string
          status:
            type: object
            properties:
              conditions:
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              pendingWorkloads:
                type: integer
                format: int32
                minimum: 0
              reservingWorkloads:
                type: integer
                format: int32
                minimum: 0
              admittedWorkloads:
                type: integer
                format: int32
                minimum: 0
              flavorsReservation:
                type: array
                items:
                  type: object
                  required:
                  - name
                  - resources
                  properties:
                    name:
                      type: string
                    resources:
                      type: array
                      items:
                        type: object
                        required:
                        - name
                        properties:
                          name:
                            type: string
                          total:
                            x-kubernetes-preserve-unknown-fields: true
                            description: A quantity, such as 2, 500m or 1.5Gi.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - name
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
              flavorsUsage:
                type: array
                items:
                  type: object
                  required:
                  - name
                  - resources
                  properties:
                    name:
                      type: string
                    resources:
                      type: array
                      items:
                        type: object
                        required:
                        - name
                        properties:
                          name:
                            type: string
                          total:
                            x-kubernetes-preserve-unknown-fields: true
                            description: A quantity, such as 2, 500m or 1.5Gi.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - name
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
              fairSharing:
                type: object
                required:
                - weightedShare
                properties:
                  weightedShare:
                    type: integer
                    format: int64
                  admissionFairSharingStatus:
                    type: object
                    required:
                    - consumedResources
                    - lastUpdate
                    properties:
                      consumedResources:
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                          description: A quantity, such as 2, 500m or 1.5Gi.
                          pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      lastUpdate:
                        type: string
                        format: date-time
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions:
      - v1
      clientConfig:
        service:
          namespace: tidegate-system
          name: tidegate-webhook-service
          path: /convert
          port: 443
        url: null
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cohorts.kueue.x-k8s.io
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: api
spec:
  group: kueue.x-k8s.io
  names:
    kind: Cohort
    listKind: CohortList
    plural: cohorts
    singular: cohort
    shortNames:
    - co
  scope: Cluster
  versions:
  - name: v1beta1
    served: true
    storage: false
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: ClusterQueues and other Cohorts that lend each other the quota that they are not using.
        type: object
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              parentName:
                type: string
                maxLength: 253
                pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)?$
                description: The cohort above it.
              resourceGroups:
                type: array
                items:
                  type: object
                  required:
                  - coveredResources
                  - flavors
                  properties:
                    coveredResources:
                      type: array
                      items:
                        type: string
                      minItems: 1
                      maxItems: 64
                      description: Each flavor must list exactly these, in this order.
                    flavors:
                      type: array
                      items:
                        type: object
                        required:
                        - name
                        - resources
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*$
                          resources:
                            type: array
                            items:
                              type: object
                              required:
                              - name
                              - nominalQuota
                              properties:
                                name:
                                  type: string
                                nominalQuota:
                                  x-kubernetes-preserve-unknown-fields: true
                                  description: The quantity that is its own, such as 2, 500m or 1.5Gi.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                borrowingLimit:
                                  x-kubernetes-preserve-unknown-fields: true
                                  description: The most that it may borrow on top of that. No limit if left out.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                lendingLimit:
                                  x-kubernetes-preserve-unknown-fields: true
                                  description: The most that others may borrow from it. No limit if left out.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            minItems: 1
                            maxItems: 64
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                            - name
                      minItems: 1
                      maxItems: 64
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - name
                      description: Tried in order.
                maxItems: 16
                description: Its quota. The resources of one group are always taken from the same flavor.
              fairSharing:
                type: object
                properties:
                  weight:
                    x-kubernetes-preserve-unknown-fields: true
                    description: A quantity, such as 2, 500m or 1.5Gi.
                    pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    default: 1
                description: Its weight when unused quota is shared out.
          kind:
            type: string
          status:
            type: object
            properties:
              conditions:
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              fairSharing:
                type: object
                required:
                - weightedShare
                properties:
                  weightedShare:
                    type: integer
                    format: int64
    deprecated: true
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 is deprecated: use kueue.x-k8s.io/v1beta2'
  - name: v1beta2
    served: true
    storage: true
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: ClusterQueues and other Cohorts that lend each other the quota that they are not using.
        type: object
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              parentName:
                type: string
                maxLength: 253
                pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)?$
                description: The cohort above it.
              resourceGroups:
                type: array
                items:
                  type: object
                  required:
                  - coveredResources
                  - flavors
                  properties:
                    coveredResources:
                      type: array
                      items:
                        type: string
                      minItems: 1
                      maxItems: 64
                      description: Each flavor must list exactly these, in this order.
                    flavors:
                      type: array
                      items:
                        type: object
                        required:
                        - name
                        - resources
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*$
                          resources:
                            type: array
                            items:
                              type: object
                              required:
                              - name
                              - nominalQuota
                              properties:
                                name:
                                  type: string
                                nominalQuota:
                                  x-kubernetes-preserve-unknown-fields: true
                                  description: The quantity that is its own, such as 2, 500m or 1.5Gi.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                borrowingLimit:
                                  x-kubernetes-preserve-unknown-fields: true
                                  description: The most that it may borrow on top of that. No limit if left out.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                lendingLimit:
                                  x-kubernetes-preserve-unknown-fields: true
                                  description: The most that others may borrow from it. No limit if left out.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            minItems: 1
                            maxItems: 64
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                            - name
                      minItems: 1
                      maxItems: 64
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                      - name
                      description: Tried in order.
                maxItems: 16
                description: Its quota. The resources of one group are always taken from the same flavor.
              fairSharing:
                type: object
                properties:
                  weight:
                    x-kubernetes-preserve-unknown-fields: true
                    description: A quantity, such as 2, 500m or 1.5Gi.
                    pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    default: 1
                description: Its weight when unused quota is shared out.
          kind:
            type: string
          status:
            type: object
            properties:
              conditions:
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              fairSharing:
                type: object
                required:
                - weightedShare
                properties:
                  weightedShare:
                    type: integer
                    format: int64
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions:
      - v1
      clientConfig:
        service:
          namespace: tidegate-system
          name: tidegate-webhook-service
          path: /convert
          port: 443
        url: null
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadpriorityclasses.kueue.x-k8s.io
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: api
spec:
  group: kueue.x-k8s.io
  names:
    kind: WorkloadPriorityClass
    listKind: WorkloadPriorityClassList
    plural: workloadpriorityclasses
    singular: workloadpriorityclass
    shortNames:
    - wpc
  scope: Cluster
  versions:
  - name: v1beta1
    served: true
    storage: false
    additionalPrinterColumns:
    - name: Value
      type: integer
      jsonPath: .value
    schema:
      openAPIV3Schema:
        description: A priority for queueing and preemption that leaves the pods' own priority alone.
        type: object
        required:
        - value
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          value:
            type: integer
            format: int32
            description: Higher goes first. A change reaches every workload of this class.
          description:
            type: string
            maxLength: 2048
          kind:
            type: string
    deprecated: true
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 is deprecated: use kueue.x-k8s.io/v1beta2'
  - name: v1beta2
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Value
      type: integer
      jsonPath: .value
    schema:
      openAPIV3Schema:
        description: A priority for queueing and preemption that leaves the pods' own priority alone.
        type: object
        required:
        - value
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          value:
            type: integer
            format: int32
            description: Higher goes first. A change reaches every workload of this class.
          description:
            type: string
            maxLength: 2048
          kind:
            type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: admissionchecks.kueue.x-k8s.io
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: api
spec:
  group: kueue.x-k8s.io
  names:
    kind: AdmissionCheck
    listKind: AdmissionCheckList
    plural: admissionchecks
    singular: admissioncheck
    shortNames:
    - ac
  scope: Cluster
  versions:
  - name: v1beta1
    served: true
    storage: false
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: A controller that must agree before a workload that holds quota may start.
        type: object
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          spec:
            type: object
            required:
            - controllerName
            properties:
              controllerName:
                type: string
                maxLength: 253
                description: The controller that answers this check. It cannot be changed.
              parameters:
                type: object
                required:
                - apiGroup
                - kind
                - name
                properties:
                  apiGroup:
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*$
                  kind:
                    type: string
                    maxLength: 63
                    pattern: ^[A-Za-z](?:[-A-Za-z0-9]*[A-Za-z0-9])?$
                  name:
                    type: string
                    maxLength: 63
                    pattern: ^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?$
                description: An object with that controller's settings.
              retryDelayMinutes:
                type: integer
                format: int64
          status:
            type: object
            properties:
              conditions:
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
          kind:
            type: string
    deprecated: true
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 is deprecated: use kueue.x-k8s.io/v1beta2'
  - name: v1beta2
    served: true
    storage: true
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: A controller that must agree before a workload that holds quota may start.
        type: object
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          spec:
            type: object
            required:
            - controllerName
            properties:
              controllerName:
                type: string
                maxLength: 253
                description: The controller that answers this check. It cannot be changed.
              parameters:
                type: object
                required:
                - apiGroup
                - kind
                - name
                properties:
                  apiGroup:
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*$
                  kind:
                    type: string
                    maxLength: 63
                    pattern: ^[A-Za-z](?:[-A-Za-z0-9]*[A-Za-z0-9])?$
                  name:
                    type: string
                    maxLength: 63
                    pattern: ^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?$
                description: An object with that controller's settings.
          status:
            type: object
            properties:
              conditions:
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
          kind:
            type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: provisioningrequestconfigs.kueue.x-k8s.io
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: api
spec:
  group: kueue.x-k8s.io
  names:
    kind: ProvisioningRequestConfig
    listKind: ProvisioningRequestConfigList
    plural: provisioningrequestconfigs
    singular: provisioningrequestconfig
    shortNames:
    - prc
  scope: Cluster
  versions:
  - name: v1beta1
    served: true
    storage: false
    schema:
      openAPIV3Schema:
        description: What an AdmissionCheck asks of the cluster autoscaler for each workload that has quota.
        type: object
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          spec:
            type: object
            required:
            - provisioningClassName
            properties:
              provisioningClassName:
                type: string
                maxLength: 253
                pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)?$
                description: How the autoscaler provides capacity, such as check-capacity.autoscaling.x-k8s.io.
              parameters:
                type: object
                additionalProperties:
                  type: string
                  maxLength: 255
                maxProperties: 100
                description: For that class. A job's provreq.kueue.x-k8s.io/NAME annotations override them.
              managedResources:
                type: array
                items:
                  type: string
                maxItems: 100
                x-kubernetes-list-type: set
                description: Only pod sets that ask for one of these need a request. All do, if left out.
              retryStrategy:
                type: object
                properties:
                  backoffLimitCount:
                    type: integer
                    format: int32
                    default: 3
                  backoffBaseSeconds:
                    type: integer
                    format: int32
                    default: 60
                  backoffMaxSeconds:
                    type: integer
                    format: int32
                    default: 1800
                default: {}
                description: How often a failed request is made again, and the doubling wait before each.
              podSetUpdates:
                type: object
                properties:
                  nodeSelector:
                    type: array
                    items:
                      type: object
                      required:
                      - key
                      - valueFromProvisioningClassDetail
                      properties:
                        key:
                          type: string
                          minLength: 1
                          maxLength: 317
                        valueFromProvisioningClassDetail:
                          type: string
                          minLength: 1
                          maxLength: 32768
                    maxItems: 8
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - key
                description: Node selectors for the pods, with values from the request's provisioningClassDetails.
              podSetMergePolicy:
                type: string
                enum:
                - IdenticalPodTemplates
                - IdenticalWorkloadSchedulingRequirements
                description: Which pod sets count as one in a request. None, if left out.
          kind:
            type: string
    deprecated: true
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 is deprecated: use kueue.x-k8s.io/v1beta2'
  - name: v1beta2
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: What an AdmissionCheck asks of the cluster autoscaler for each workload that has quota.
        type: object
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          spec:
            type: object
            required:
            - provisioningClassName
            properties:
              provisioningClassName:
                type: string
                maxLength: 253
                pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)?$
                description: How the autoscaler provides capacity, such as check-capacity.autoscaling.x-k8s.io.
              parameters:
                type: object
                additionalProperties:
                  type: string
                  maxLength: 255
                maxProperties: 100
                description: For that class. A job's provreq.kueue.x-k8s.io/NAME annotations override them.
              managedResources:
                type: array
                items:
                  type: string
                maxItems: 100
                x-kubernetes-list-type: set
                description: Only pod sets that ask for one of these need a request. All do, if left out.
              retryStrategy:
                type: object
                properties:
                  backoffLimitCount:
                    type: integer
                    format: int32
                    default: 3
                  backoffBaseSeconds:
                    type: integer
                    format: int32
                    default: 60
                  backoffMaxSeconds:
                    type: integer
                    format: int32
                    default: 1800
                default: {}
                description: How often a failed request is made again, and the doubling wait before each.
              podSetUpdates:
                type: object
                properties:
                  nodeSelector:
                    type: array
                    items:
                      type: object
                      required:
                      - key
                      - valueFromProvisioningClassDetail
                      properties:
                        key:
                          type: string
                          minLength: 1
                          maxLength: 317
                        valueFromProvisioningClassDetail:
                          type: string
                          minLength: 1
                          maxLength: 32768
                    maxItems: 8
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - key
                description: Node selectors for the pods, with values from the request's provisioningClassDetails.
              podSetMergePolicy:
                type: string
                enum:
                - IdenticalPodTemplates
                - IdenticalWorkloadSchedulingRequirements
                description: Which pod sets count as one in a request. None, if left out.
          kind:
            type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: topologies.kueue.x-k8s.io
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: api
spec:
  group: kueue.x-k8s.io
  names:
    kind: Topology
    listKind: TopologyList
    plural: topologies
    singular: topology
    shortNames:
    - topo
  scope: Cluster
  versions:
  - name: v1beta1
    served: true
    storage: false
    schema:
      openAPIV3Schema:
        description: The node labels that say how close two nodes are, from the widest level to the narrowest.
        type: object
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          spec:
            type: object
            required:
            - levels
            properties:
              levels:
                type: array
                items:
                  type: object
                  required:
                  - nodeLabel
                  properties:
                    nodeLabel:
                      type: string
                      minLength: 1
                      maxLength: 316
                maxItems: 16
          kind:
            type: string
    deprecated: true
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 is deprecated: use kueue.x-k8s.io/v1beta2'
  - name: v1beta2
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: The node labels that say how close two nodes are, from the widest level to the narrowest.
        type: object
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          spec:
            type: object
            required:
            - levels
            properties:
              levels:
                type: array
                items:
                  type: object
                  required:
                  - nodeLabel
                  properties:
                    nodeLabel:
                      type: string
                      minLength: 1
                      maxLength: 316
                maxItems: 16
          kind:
            type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloads.kueue.x-k8s.io
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: api
spec:
  group: kueue.x-k8s.io
  names:
    kind: Workload
    listKind: WorkloadList
    plural: workloads
    singular: workload
    shortNames:
    - kwl
    - kueueworkload
    - kueueworkloads
  scope: Namespaced
  versions:
  - name: v1beta1
    served: true
    storage: false
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Queue
      type: string
      jsonPath: .spec.queueName
    - name: Reserved in
      type: string
      jsonPath: .status.admission.clusterQueue
    - name: Admitted
      type: string
      jsonPath: .status.conditions[?(@.type=='Admitted')].status
    - name: Finished
      type: string
      jsonPath: .status.conditions[?(@.type=='Finished')].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Pods that start together, and the queue in which they wait for quota.
        type: object
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              podSets:
                type: array
                items:
                  type: object
                  required:
                  - template
                  properties:
                    name:
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?$
                      default: main
                    template:
                      type: object
                      description: A pod template, as in a Job.
                      x-kubernetes-preserve-unknown-fields: true
                    count:
                      type: integer
                      format: int32
                      minimum: 0
                      default: 1
                    minCount:
                      type: integer
                      format: int32
                      minimum: 1
                      description: Allows it to start with fewer pods, down to this many.
                    topologyRequest:
                      type: object
                      properties:
                        required:
                          type: string
                          maxLength: 317
                        preferred:
                          type: string
                          maxLength: 317
                        unconstrained:
                          type: boolean
                        podIndexLabel:
                          type: string
                          maxLength: 317
                        subGroupIndexLabel:
                          type: string
                          maxLength: 317
                        subGroupCount:
                          type: integer
                          format: int32
                        podSetGroupName:
                          type: string
                          maxLength: 256
                        podSetSliceRequiredTopology:
                          type: string
                          maxLength: 317
                        podSetSliceSize:
                          type: integer
                          format: int32
                          minimum: 1
                        podsetSliceRequiredTopologyConstraints:
                          type: array
                          items:
                            type: object
                            required:
                            - topology
                            - size
                            properties:
                              topology:
                                type: string
                                minLength: 1
                                maxLength: 317
                              size:
                                type: integer
                                format: int32
                                minimum: 1
                          maxItems: 3
                      description: How close together its pods must be placed.
                maxItems: 18
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
                description: Groups of equal pods. They are all admitted at once.
              queueName:
                type: string
                maxLength: 253
                pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)?$
                description: A LocalQueue in the same namespace.
              active:
                type: boolean
                default: true
                description: False evicts the workload, and keeps it out of the queue until it is true again.
              priority:
                type: integer
                format: int32
                description: Higher goes first. 0 if left out.
              maximumExecutionTimeSeconds:
                type: integer
                format: int32
                minimum: 1
                description: It is deactivated after being admitted for so long in all.
              preemptionGates:
                type: array
                items:
                  type: object
                  required:
                  - name
                  properties:
                    name:
                      type: string
                      minLength: 1
                      maxLength: 63
                maxItems: 8
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
                description: Accepted, and without effect.
              priorityClassName:
                type: string
              priorityClassSource:
                type: string
                enum:
                - ''
                - kueue.x-k8s.io/workloadpriorityclass
                - scheduling.k8s.io/priorityclass
                default: ''
          kind:
            type: string
          status:
            type: object
            properties:
              conditions:
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              admission:
                type: object
                properties:
                  clusterQueue:
                    type: string
                  podSetAssignments:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                          default: main
                        flavors:
                          type: object
                          additionalProperties:
                            type: string
                        resourceUsage:
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                            description: A quantity, such as 2, 500m or 1.5Gi.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                        count:
                          type: integer
                          format: int32
                          minimum: 0
                        delayedTopologyRequest:
                          type: string
                          enum:
                          - Pending
                          - Ready
                        topologyAssignment:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                    maxItems: 18
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - name
              admissionChecks:
                type: array
                items:
                  type: object
                  required:
                  - name
                  - state
                  - lastTransitionTime
                  - message
                  properties:
                    name:
                      type: string
                    state:
                      type: string
                      enum:
                      - Pending
                      - Ready
                      - Rejected
                      - Retry
                    lastTransitionTime:
                      type: string
                      format: date-time
                    message:
                      type: string
                      maxLength: 32768
                    requeueAfterSeconds:
                      type: integer
                      format: int32
                      minimum: 0
                    retryCount:
                      type: integer
                      format: int32
                      minimum: 0
                    podSetUpdates:
                      type: array
                      items:
                        type: object
                        required:
                        - name
                        properties:
                          name:
                            type: string
                          labels:
                            type: object
                            additionalProperties:
                              type: string
                          annotations:
                            type: object
                            additionalProperties:
                              type: string
                          nodeSelector:
                            type: object
                            additionalProperties:
                              type: string
                          tolerations:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                  enum:
                                  - ''
                                  - Equal
                                  - Exists
                                  - Gt
                                  - Lt
                                value:
                                  type: string
                                effect:
                                  type: string
                                  enum:
                                  - ''
                                  - NoExecute
                                  - NoSchedule
                                  - PreferNoSchedule
                                tolerationSeconds:
                                  type: integer
                                  format: int64
                            maxItems: 8
                      maxItems: 18
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
              reclaimablePods:
                type: array
                items:
                  type: object
                  required:
                  - name
                  - count
                  properties:
                    name:
                      type: string
                    count:
                      type: integer
                      format: int32
                      minimum: 0
                maxItems: 18
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
              resourceRequests:
                type: array
                items:
                  type: object
                  required:
                  - name
                  properties:
                    name:
                      type: string
                    resources:
                      type: object
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                        description: A quantity, such as 2, 500m or 1.5Gi.
                        pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                maxItems: 18
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
              requeueState:
                type: object
                properties:
                  count:
                    type: integer
                    format: int32
                    minimum: 0
                  requeueAt:
                    type: string
                    format: date-time
              schedulingStats:
                type: object
                properties:
                  evictions:
                    type: array
                    items:
                      type: object
                      required:
                      - reason
                      - underlyingCause
                      - count
                      properties:
                        reason:
                          type: string
                        underlyingCause:
                          type: string
                        count:
                          type: integer
                          format: int32
                          minimum: 0
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - reason
                    - underlyingCause
              nominatedClusterNames:
                type: array
                items:
                  type: string
              clusterName:
                type: string
              unhealthyNodes:
                type: array
                items:
                  type: object
                  required:
                  - name
                  properties:
                    name:
                      type: string
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
              preemptionGates:
                type: array
                items:
                  type: object
                  required:
                  - name
                  - position
                  - lastTransitionTime
                  properties:
                    name:
                      type: string
                    position:
                      type: string
                      enum:
                      - Closed
                      - Open
                    lastTransitionTime:
                      type: string
                      format: date-time
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
              accumulatedPastExexcutionTimeSeconds:
                type: integer
                format: int32
                minimum: 0
    deprecated: true
    deprecationWarning: 'kueue.x-k8s.io/v1beta1 is deprecated: use kueue.x-k8s.io/v1beta2'
  - name: v1beta2
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Queue
      type: string
      jsonPath: .spec.queueName
    - name: Reserved in
      type: string
      jsonPath: .status.admission.clusterQueue
    - name: Admitted
      type: string
      jsonPath: .status.conditions[?(@.type=='Admitted')].status
    - name: Finished
      type: string
      jsonPath: .status.conditions[?(@.type=='Finished')].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    selectableFields:
    - jsonPath: .status.admission.clusterQueue
    schema:
      openAPIV3Schema:
        description: Pods that start together, and the queue in which they wait for quota.
        type: object
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              podSets:
                type: array
                items:
                  type: object
                  required:
                  - template
                  properties:
                    name:
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?$
                      default: main
                    template:
                      type: object
                      description: A pod template, as in a Job.
                      x-kubernetes-preserve-unknown-fields: true
                    count:
                      type: integer
                      format: int32
                      minimum: 0
                      default: 1
                    minCount:
                      type: integer
                      format: int32
                      minimum: 1
                      description: Allows it to start with fewer pods, down to this many.
                    topologyRequest:
                      type: object
                      properties:
                        required:
                          type: string
                          maxLength: 317
                        preferred:
                          type: string
                          maxLength: 317
                        unconstrained:
                          type: boolean
                        podIndexLabel:
                          type: string
                          maxLength: 317
                        subGroupIndexLabel:
                          type: string
                          maxLength: 317
                        subGroupCount:
                          type: integer
                          format: int32
                        podSetGroupName:
                          type: string
                          maxLength: 256
                        podSetSliceRequiredTopology:
                          type: string
                          maxLength: 317
                        podSetSliceSize:
                          type: integer
                          format: int32
                          minimum: 1
                        podsetSliceRequiredTopologyConstraints:
                          type: array
                          items:
                            type: object
                            required:
                            - topology
                            - size
                            properties:
                              topology:
                                type: string
                                minLength: 1
                                maxLength: 317
                              size:
                                type: integer
                                format: int32
                                minimum: 1
                          maxItems: 3
                      description: How close together its pods must be placed.
                maxItems: 18
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
                description: Groups of equal pods. They are all admitted at once.
              queueName:
                type: string
                maxLength: 253
                pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)?$
                description: A LocalQueue in the same namespace.
              active:
                type: boolean
                default: true
                description: False evicts the workload, and keeps it out of the queue until it is true again.
              priority:
                type: integer
                format: int32
                description: Higher goes first. 0 if left out.
              priorityClassRef:
                type: object
                required:
                - group
                - kind
                - name
                properties:
                  group:
                    type: string
                    enum:
                    - kueue.x-k8s.io
                    - scheduling.k8s.io
                  kind:
                    type: string
                    enum:
                    - PriorityClass
                    - WorkloadPriorityClass
                  name:
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*$
                description: The class from which the priority comes.
              maximumExecutionTimeSeconds:
                type: integer
                format: int32
                minimum: 1
                description: It is deactivated after being admitted for so long in all.
              preemptionGates:
                type: array
                items:
                  type: object
                  required:
                  - name
                  properties:
                    name:
                      type: string
                      minLength: 1
                      maxLength: 63
                maxItems: 8
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
                description: Accepted, and without effect.
          kind:
            type: string
          status:
            type: object
            properties:
              conditions:
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'False'
                      - 'True'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              admission:
                type: object
                properties:
                  clusterQueue:
                    type: string
                  podSetAssignments:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                          default: main
                        flavors:
                          type: object
                          additionalProperties:
                            type: string
                        resourceUsage:
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                            description: A quantity, such as 2, 500m or 1.5Gi.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                        count:
                          type: integer
                          format: int32
                          minimum: 0
                        delayedTopologyRequest:
                          type: string
                          enum:
                          - Pending
                          - Ready
                        topologyAssignment:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                    maxItems: 18
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - name
              admissionChecks:
                type: array
                items:
                  type: object
                  required:
                  - name
                  - state
                  - lastTransitionTime
                  - message
                  properties:
                    name:
                      type: string
                    state:
                      type: string
                      enum:
                      - Pending
                      - Ready
                      - Rejected
                      - Retry
                    lastTransitionTime:
                      type: string
                      format: date-time
                    message:
                      type: string
                      maxLength: 32768
                    requeueAfterSeconds:
                      type: integer
                      format: int32
                      minimum: 0
                    retryCount:
                      type: integer
                      format: int32
                      minimum: 0
                    podSetUpdates:
                      type: array
                      items:
                        type: object
                        required:
                        - name
                        properties:
                          name:
                            type: string
                          labels:
                            type: object
                            additionalProperties:
                              type: string
                          annotations:
                            type: object
                            additionalProperties:
                              type: string
                          nodeSelector:
                            type: object
                            additionalProperties:
                              type: string
                          tolerations:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                  enum:
                                  - ''
                                  - Equal
                                  - Exists
                                  - Gt
                                  - Lt
                                value:
                                  type: string
                                effect:
                                  type: string
                                  enum:
                                  - ''
                                  - NoExecute
                                  - NoSchedule
                                  - PreferNoSchedule
                                tolerationSeconds:
                                  type: integer
                                  format: int64
                            maxItems: 8
                      maxItems: 18
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
              reclaimablePods:
                type: array
                items:
                  type: object
                  required:
                  - name
                  - count
                  properties:
                    name:
                      type: string
                    count:
                      type: integer
                      format: int32
                      minimum: 0
                maxItems: 18
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
              resourceRequests:
                type: array
                items:
                  type: object
                  required:
                  - name
                  properties:
                    name:
                      type: string
                    resources:
                      type: object
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                        description: A quantity, such as 2, 500m or 1.5Gi.
                        pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                maxItems: 18
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
              requeueState:
                type: object
                properties:
                  count:
                    type: integer
                    format: int32
                    minimum: 0
                  requeueAt:
                    type: string
                    format: date-time
              accumulatedPastExecutionTimeSeconds:
                type: integer
                format: int32
                minimum: 0
              schedulingStats:
                type: object
                properties:
                  evictions:
                    type: array
                    items:
                      type: object
                      required:
                      - reason
                      - underlyingCause
                      - count
                      properties:
                        reason:
                          type: string
                        underlyingCause:
                          type: string
                        count:
                          type: integer
                          format: int32
                          minimum: 0
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - reason
                    - underlyingCause
              nominatedClusterNames:
                type: array
                items:
                  type: string
              clusterName:
                type: string
              unhealthyNodes:
                type: array
                items:
                  type: object
                  required:
                  - name
                  properties:
                    name:
                      type: string
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
              preemptionGates:
                type: array
                items:
                  type: object
                  required:
                  - name
                  - position
                  - lastTransitionTime
                  properties:
                    name:
                      type: string
                    position:
                      type: string
                      enum:
                      - Closed
                      - Open
                    lastTransitionTime:
                      type: string
                      format: date-time
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions:
      - v1
      clientConfig:
        service:
          namespace: tidegate-system
          name: tidegate-webhook-service
          path: /convert
          port: 443
        url: null
