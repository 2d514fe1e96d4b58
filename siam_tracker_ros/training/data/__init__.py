"""Sample generation: `object_cache`, `sampler`, `layout`, `compositor` and `photometric`, in that order."""
