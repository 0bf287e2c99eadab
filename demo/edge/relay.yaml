apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: relay
  namespace: edge
spec:
  selector:
    matchLabels: {app: relay}
  template:
    metadata:
      labels: {app: relay}
    spec:
      containers:
        - name: relay
          image: relay:2.0
          resources:
            requests:
              cpu: 50m
              memory: 64Mi  # tuned by hand
            limits:
              memory: 256Mi
