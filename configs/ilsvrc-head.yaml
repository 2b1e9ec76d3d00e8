# The shipped model, from ILSVRC photos: see docs/model-card.md.
head:
  dropout: 0.2
train:
  start: none
  effort: 4
  views: 6
  steps: 5000
  batch_size: 32
  lr: 3e-3
  weight_decay: 0.1
