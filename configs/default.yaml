# The voting head on the frozen trunk: one pass through it for each image.
# Every other setting has its default, as docs/settings.md lists them.
test:
  mirror: false
  second_look: false
