"""The label formats, each with its one reader and one writer."""
