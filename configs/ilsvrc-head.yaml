# The shipped model, from ILSVRC photos: see docs/model-card.md.
extends: accurate
head:
  dropout: 0.2
train:
  start: none
  views: 6
  steps: 5000
  batch_size: 32
  lr: 3e-3
  weight_decay: 0.1
