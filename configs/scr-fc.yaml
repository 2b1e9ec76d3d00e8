# One box for all classes, fully connected layers tuned. 36.4% error given the class, on the central crop.
head:
  kind: scr
  dropout: 0.5
train:
  layers: fc
  scale: 256
  optimizer: sgd
  lr: 1e-3
  momentum: 0.9
  weight_decay: 5e-4
  batch_size: 256
  schedule: plateau
  epochs: 74
  validations: 24
test:
  merge: greedy
