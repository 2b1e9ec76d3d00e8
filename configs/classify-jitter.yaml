# S drawn from 256 to 512, from the S = 384 model. That is trained first, unless `-o start=RUN` names it.
extends: classify-384
train:
  start: classify-384
  scale: [256, 512]
