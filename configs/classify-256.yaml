# A classifier from nothing at S = 256, as in the paper's section 3. Glorot's start needs no trained A.
network:
  weights: none
  initialisation: glorot
  mean_from_data: true
  deviation: [0.00392157, 0.00392157, 0.00392157]  # 1/255: the paper only subtracts the mean
head:
  kind: classifier
  dropout: 0.5
train:
  layers: all
  scale: 256
  colour_shift: 0.1
  optimizer: sgd
  lr: 1e-2
  momentum: 0.9
  weight_decay: 5e-4
  batch_size: 256
  schedule: plateau
  epochs: 74
  validations: 24
test:
  mirror: true
