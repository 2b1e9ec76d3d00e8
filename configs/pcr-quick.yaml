extends: scr-quick
head:
  kind: pcr
