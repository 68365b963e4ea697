# The least that Harness needs. These rights reach every Pod of the namespace, so give the agents one of their own:
#   kubectl create namespace agents
#   kubectl apply --namespace agents -f rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: harness
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: harness
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: harness
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: harness
subjects:
  - kind: ServiceAccount
    name: harness
