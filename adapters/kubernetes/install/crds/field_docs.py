"""What `kubectl explain` says about the fields that people write, by type and then field."""

_WEIGHT = "Its weight when unused quota is shared out."
_GROUPS = "Its quota. The resources of one group are always taken from the same flavor."
_STOP = "Hold starts nothing new; HoldAndDrain also evicts what runs."

DESCRIPTIONS = {
    "ResourceFlavorSpec": {
        "nodeLabels": "The labels of this flavor's nodes. Admitted pods get them as a node selector.",
        "nodeTaints": "Only workloads that tolerate these can have this flavor.",
        "tolerations": "Added to the pods that are admitted on this flavor.",
        "topologyName": "The Topology by which pods are placed on this flavor's nodes.",
    },
    "ClusterQueueSpec": {
        "resourceGroups": _GROUPS,
        "cohortName": "The cohort in which it borrows and lends. No Cohort object is needed.",
        "queueingStrategy": "Under StrictFIFO a workload that does not fit holds up those behind it.",
        "namespaceSelector": "The namespaces that may use it: {} means all, and leaving it out means none.",
        "flavorFungibility": "Whether to borrow or preempt in one flavor before trying the next.",
        "preemption": "Which running workloads a waiting one may evict.",
        "admissionChecksStrategy": "Checks that must pass after quota is reserved and before a workload starts.",
        "stopPolicy": _STOP,
        "fairSharing": _WEIGHT,
        "admissionScope": "UsageBasedAdmissionFairSharing serves first the LocalQueue that has used least.",
        "concurrentAdmissionPolicy": "Accepted, and without effect.",
    },
    "ResourceGroup": {
        "coveredResources": "Each flavor must list exactly these, in this order.",
        "flavors": "Tried in order.",
    },
    "ResourceQuota": {
        "nominalQuota": "The quantity that is its own, such as 2, 500m or 1.5Gi.",
        "borrowingLimit": "The most that it may borrow on top of that. No limit if left out.",
        "lendingLimit": "The most that others may borrow from it. No limit if left out.",
    },
    "FlavorFungibility": {
        "whenCanBorrow": "MayStopSearch takes the first flavor that fits by borrowing.",
        "whenCanPreempt": "MayStopSearch takes the first flavor that fits by preempting.",
        "preference": "Which to choose when all flavors have been tried and none fits without either.",
    },
    "Preemption": {
        "withinClusterQueue": "Which workloads of the same ClusterQueue may be evicted.",
        "reclaimWithinCohort": "Which workloads of ClusterQueues that are borrowing may be evicted.",
        "borrowWithinCohort": "Whether a workload may evict those even though it must borrow itself.",
    },
    "BorrowWithinCohort": {"maxPriorityThreshold": "Only workloads up to this priority are evicted."},
    "AdmissionCheckRule": {"onFlavors": "The flavors on which the check applies. All, if left out."},
    "LocalQueueSpec": {
        "clusterQueue": "The ClusterQueue whose quota it uses. It cannot be changed.",
        "stopPolicy": _STOP,
        "fairSharing": "Its weight when a ClusterQueue orders its LocalQueues by their usage.",
    },
    "CohortSpec": {"parentName": "The cohort above it.", "resourceGroups": _GROUPS, "fairSharing": _WEIGHT},
    "WorkloadPriorityClass": {"value": "Higher goes first. A change reaches every workload of this class."},
    "AdmissionCheckSpec": {
        "controllerName": "The controller that answers this check. It cannot be changed.",
        "parameters": "An object with that controller's settings.",
    },
    "ProvisioningRequestConfigSpec": {
        "provisioningClassName": "How the autoscaler provides capacity, such as check-capacity.autoscaling.x-k8s.io.",
        "parameters": "For that class. A job's provreq.kueue.x-k8s.io/NAME annotations override them.",
        "managedResources": "Only pod sets that ask for one of these need a request. All do, if left out.",
        "retryStrategy": "How often a failed request is made again, and the doubling wait before each.",
        "podSetUpdates": "Node selectors for the pods, with values from the request's provisioningClassDetails.",
        "podSetMergePolicy": "Which pod sets count as one in a request. None, if left out.",
    },
    "WorkloadManifestSpec": {
        "podSets": "Groups of equal pods. They are all admitted at once.",
        "queueName": "A LocalQueue in the same namespace.",
        "active": "False evicts the workload, and keeps it out of the queue until it is true again.",
        "priority": "Higher goes first. 0 if left out.",
        "priorityClassRef": "The class from which the priority comes.",
        "maximumExecutionTimeSeconds": "It is deactivated after being admitted for so long in all.",
        "preemptionGates": "Accepted, and without effect.",
    },
    "PodSetManifest": {
        "minCount": "Allows it to start with fewer pods, down to this many.",
        "topologyRequest": "How close together its pods must be placed.",
    },
}
