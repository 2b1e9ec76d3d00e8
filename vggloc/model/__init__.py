"""The networks, their pretrained weights and the saved-model format."""
