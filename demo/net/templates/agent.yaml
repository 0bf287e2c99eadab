apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agent
spec:
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
    spec:
      initContainers:
        - name: setup
          image: {{ .Values.setup.image }}
          resources: {{- toYaml .Values.setup.resources | nindent 12 }}
      containers:
        - name: agent
          image: {{ .Values.agent.image }}
          resources: {{- toYaml .Values.agent.resources | nindent 12 }}
