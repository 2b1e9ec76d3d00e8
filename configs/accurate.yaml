# Four passes for each image: the whole, its mirror, and two close-ups of the first box.
train:
  effort: 4
test:
  mirror: true
  second_look: true
