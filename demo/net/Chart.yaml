apiVersion: v2
name: net
version: 1.0.0
