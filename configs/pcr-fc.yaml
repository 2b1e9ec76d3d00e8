# A box for each class, fully connected layers tuned. 34.3% error given the class, on the central crop.
extends: scr-fc
head:
  kind: pcr
