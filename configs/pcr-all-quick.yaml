# pcr-quick first, then a few epochs of all layers. An epoch of 150 images takes minutes on a CPU.
extends: pcr-quick
train:
  start: pcr-quick
  shared_start: 0
  layers: all
  batch_size: 8
  lr: 5e-4
  epochs: 3
