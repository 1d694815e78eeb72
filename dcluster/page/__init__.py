"""The page of `dcluster ask`: questions, a map and cards, served on loopback."""
