{{- with .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "plimsoll.name" $ | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "plimsoll.labels" $ | nindent 4 }}
data:
  plimsoll.yaml: |
    {{- merge (deepCopy .) (dict "version" 1) | toYaml | nindent 4 }}
{{- end }}
