# What do a few real photographs add? docs/sim-to-real.md has the commands that make the two folders.
dataset: recipe_dataset
real: split_dataset   # its train split
test: split_dataset   # its test split
seeds: 2

compare:
  real_images: [10, 20]
  real_ways: [mixed, fine_tuned]
  real_shares: [0.1]
  gap: false
