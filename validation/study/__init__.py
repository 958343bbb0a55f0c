"""Studies, which compare datasets by training on each."""
