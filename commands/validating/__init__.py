"""The commands that try a dataset on real photographs."""
