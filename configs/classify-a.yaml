# Configuration A is shallow enough to start from normal draws. `-o from_a=RUN` starts a deeper one from it.
extends: classify-256
network:
  configuration: A
  initialisation: normal
