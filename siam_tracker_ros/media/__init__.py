"""Frame input (image messages, videos, streams, image directories, bags), drawing, labeling and result output."""
