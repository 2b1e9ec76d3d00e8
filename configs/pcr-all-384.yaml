# S = Q = 384. 28.2% top-5 error.
extends: pcr-all
train:
  scale: 384
