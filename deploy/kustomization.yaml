# So that `kubectl apply --server-side -k deploy` works. docs/install.md shows an overlay.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- base
