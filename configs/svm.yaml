# The paper's appendix B: a linear SVM on the frozen network's descriptors.
head:
  kind: svm
test:
  scales: 256
  mirror: true
