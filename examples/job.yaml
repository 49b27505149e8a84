# Two pods that start together once team-a has quota for both.
#   kubectl create -f examples/job.yaml      in a cluster
#   tidegate submit -f examples/job.yaml     to hold the quota and run the work yourself
apiVersion: batch/v1
kind: Job
metadata:
  generateName: render-
  labels:
    kueue.x-k8s.io/queue-name: team-a
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: render
          image: busybox:1.37
          command: [sleep, "20"]
          resources:
            requests: {cpu: 1500m, memory: 256Mi}
