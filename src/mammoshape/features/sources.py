"""Where the features come from."""

PAPER = "Chaabani et al. 2010"
GEOMETRY = "plane geometry"
OURS = "this project"
