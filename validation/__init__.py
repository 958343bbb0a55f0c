"""Will it work on real photographs? Mixing, scoring, gap measures, a reference detector and studies."""
