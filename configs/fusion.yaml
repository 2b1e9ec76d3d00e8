# For eval and predict, with the models of pcr-all and pcr-all-384-multiscale: each is run at its own
# scales, and their boxes are merged together. 26.9% top-5 error.
test:
  merge: greedy
