version: 1

policies:
  - match: net/agent/agent
    min_limit: 4Gi
    reason: it grows with the number of endpoints
  - match: "*/*/*"
    role: init
    fallback: {request: 32Mi, limit: 256Mi}
    reason: init containers end between scrapes

charts:
  net: {path: net, namespace: net}

seams:
  net/agent/agent: {chart: net, key: agent.resources}
  net/agent/setup: {chart: net, key: setup.resources}
  edge/relay/*: {type: manifest, file: edge/relay.yaml}
  storage/linstor-satellite/*: {type: linstor-satellite, file: storage/satellites.yaml}
  virt/virt-handler/*: {type: kubevirt, file: virt/kubevirt.yaml}
  vendor/probe/*: {type: none, reason: its installer has no setting for resources}
