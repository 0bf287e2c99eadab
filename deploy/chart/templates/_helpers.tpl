{{/* A CronJob's name may have 52 characters. */}}
{{- define "plimsoll.name" -}}
{{- .Release.Name | trunc 52 | trimAll "-." -}}
{{- end }}

{{- define "plimsoll.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* What the clone and the check have in common. */}}
{{- define "plimsoll.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
resources: {{- toYaml .Values.resources | nindent 2 }}
{{- end }}

{{- define "plimsoll.args" -}}
- drift
- --fail-on={{ .Values.failOn }}
- --job={{ .Release.Name }}
- --notify-on={{ .Values.notifyOn }}
{{- with .Values.url }}
- {{ printf "--url=%s" . | quote }}
{{- end }}
{{- if .Values.config }}
- --config=/etc/plimsoll/plimsoll.yaml
{{- end }}
{{- if .Values.git.url }}
- {{ printf "--repo=/scratch/checkout/%s" .Values.git.path | quote }}
{{- end }}
{{- with .Values.pushgatewayUrl }}
- {{ printf "--pushgateway-url=%s" . | quote }}
{{- end }}
{{- with .Values.victoriametricsUrl }}
- {{ printf "--victoriametrics-url=%s" . | quote }}
{{- end }}
{{- if .Values.reports.existingClaim }}
- --baseline=/reports/drift.json
{{- range prepend .Values.reports.files "drift.json" | uniq }}
- {{ printf "--output=/reports/%s" . | quote }}
{{- end }}
{{- end }}
{{- range .Values.extraArgs }}
- {{ . | quote }}
{{- end }}
{{- end }}

{{/* Mistakes that would otherwise show only at the first run. */}}
{{- define "plimsoll.validate" -}}
{{- if not (or .Values.url (dig "history" "urls" "" .Values.config) .Values.secretEnv.PLIMSOLL_URL) }}
{{- fail "set `url` to the address of Prometheus or VictoriaMetrics" }}
{{- end }}
{{- if and (eq .Values.notifyOn "change") (not .Values.reports.existingClaim) }}
{{- fail "`notifyOn: change` needs `reports.existingClaim`, to keep the last report" }}
{{- end }}
{{- range concat (list .Values.url .Values.pushgatewayUrl .Values.victoriametricsUrl .Values.git.url) (dig "history" "urls" list .Values.config) }}
{{- if regexMatch "^([a-z]+://)?[^/]*@" . }}
{{- fail "a URL holds a login; give credentials through `secretEnv` or `git.secretName`, and use https for Git" }}
{{- end }}
{{- end }}
{{- end }}
