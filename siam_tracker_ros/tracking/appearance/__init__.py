"""Templates, color histograms and re-ID embeddings of a target and its distractors."""
