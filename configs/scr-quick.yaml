# The paper's head and loss, on a schedule for a few hundred photos and a processor.
extends: scr-fc
head:
  dropout: 0.0
train:
  scale: [224, 352]
  batch_size: 32
  schedule: linear
  lr: 1e-3
  epochs: null
  effort: 2
  validations: 3
test:
  scales: [256, 320]
  mirror: true
