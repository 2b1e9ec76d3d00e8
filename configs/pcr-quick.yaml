# A box for each class. For most of the steps all classes share one, so that a few photos of each are enough.
extends: scr-quick
head:
  kind: pcr
train:
  shared_start: 0.7
