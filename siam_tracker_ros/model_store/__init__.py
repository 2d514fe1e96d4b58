"""Model directories: the architecture, the manifest and the files of a trained model. Needs no PyTorch."""
