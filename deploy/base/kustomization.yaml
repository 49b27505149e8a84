# Written by `tidegate manifests --output-dir`. Change it with an overlay, not by hand.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- crds.yaml
- rbac.yaml
- batch-roles.yaml
- configuration.yaml
- redis.yaml
- admitter.yaml
- adapter.yaml
- dashboard.yaml
- visibility.yaml
- webhooks.yaml
