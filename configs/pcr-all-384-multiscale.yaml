# S = 384, tested at Q = 352 and 384. 27.5% top-5 error.
extends: pcr-all-384
test:
  scales: [352, 384]
