agent:
  image: agent:1.4
  resources: {}  # for the agent alone

setup:
  image: agent-setup:1.4
