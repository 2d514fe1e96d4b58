"""The outputs of an evaluation: files, an HTML page and a summary for the terminal."""
