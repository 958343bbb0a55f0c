"""The product's version, and those of the files that it stores."""

VERSION = "0.2.0"
RECIPE_FORMAT = 1
DATASET_FORMAT = 1
