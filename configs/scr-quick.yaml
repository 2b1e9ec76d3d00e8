# The paper's head, loss and optimizer, on a short schedule for a CPU and up to a few thousand photos.
extends: scr-fc
head:
  dropout: 0.0
train:
  scale: [224, 352]
  batch_size: 32
  schedule: linear
  lr: 2e-3
  epochs: null
  effort: 2.25
  validations: 1
test:
  scales: [256, 320]
  mirror: true
