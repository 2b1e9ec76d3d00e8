# S = 384, from the S = 256 model. That is trained first, unless `-o start=RUN` names it.
extends: classify-256
train:
  start: classify-256
  scale: 384
  lr: 1e-3
