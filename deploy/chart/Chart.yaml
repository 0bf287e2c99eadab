apiVersion: v2
name: plimsoll
description: Checks on a schedule that containers' memory requests and limits still fit their history
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
