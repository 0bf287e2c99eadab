apiVersion: piraeus.io/v1
kind: LinstorSatelliteConfiguration
metadata:
  name: all-nodes
spec:
  podTemplate:
    spec:
      hostNetwork: true
      containers:
      - name: linstor-satellite
        imagePullPolicy: IfNotPresent
