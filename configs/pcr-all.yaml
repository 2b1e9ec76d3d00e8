# A box for each class, all layers tuned, at S = Q = 256. 33.1% error given the class; 29.5% top-5, densely.
extends: pcr-fc
train:
  layers: all
