# Written by `tidegate manifests --output-dir`. Change it with an overlay, not by hand.
apiVersion: v1
kind: Namespace
metadata:
  name: tidegate-system
  labels:
    app.kubernetes.io/name: tidegate
    app.kubernetes.io/component: namespace
