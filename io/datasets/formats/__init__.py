"""One module for each dataset format, which reads and writes the shared records."""
