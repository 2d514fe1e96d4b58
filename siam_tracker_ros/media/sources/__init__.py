"""Frame sources: videos, network streams, cameras, image directories and bags."""
