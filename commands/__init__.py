"""One module for each sub-command. Each imports its libraries only when it runs, so that `--help` is instant."""
