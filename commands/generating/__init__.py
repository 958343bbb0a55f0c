"""The commands that lead from CAD to a checked dataset."""
