# The account that Usher's Kubernetes commands need, and no more. It cannot read a Secret.
#
#   kubectl apply -f usher-rbac.yaml
#   kubectl get secret usher-token -n usher -o go-template='{{.data.token | base64decode}}'
#
# Set CLUSTER_TOKEN to that token, and sign in with `bearer = "CLUSTER_TOKEN"`.
# For each further namespace, add a RoleBinding like the last one.
apiVersion: v1
kind: Namespace
metadata: { name: usher }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: usher, namespace: usher }
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: usher-token
  namespace: usher
  annotations: { kubernetes.io/service-account.name: usher }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: usher-nodes }
rules:
  - { apiGroups: [""], resources: [nodes], verbs: [list, patch] }
  # For `node pods` and `node drain`, which reach into every namespace. Remove these two if you remove those.
  - { apiGroups: [""], resources: [pods], verbs: [list] }
  - { apiGroups: [""], resources: [pods/eviction], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: usher-workloads }
rules:
  - { apiGroups: [""], resources: [pods], verbs: [get, list, delete] }
  - { apiGroups: [""], resources: [pods/log], verbs: [get] }
  - { apiGroups: [""], resources: [events], verbs: [list] }
  - { apiGroups: [apps], resources: [deployments], verbs: [get, list, patch] }
  - { apiGroups: [apps], resources: [deployments/scale], verbs: [patch] }
  - { apiGroups: [apps], resources: [replicasets], verbs: [list] }
  - { apiGroups: [batch], resources: [cronjobs], verbs: [get, list] }
  - { apiGroups: [batch], resources: [jobs], verbs: [list, create] }
---
# Change the subject of both bindings if Usher signs in as someone else, as it does on EKS.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: usher-nodes }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: usher-nodes }
subjects: [{ kind: ServiceAccount, name: usher, namespace: usher }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: usher-workloads, namespace: "default" }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: usher-workloads }
subjects: [{ kind: ServiceAccount, name: usher, namespace: usher }]
