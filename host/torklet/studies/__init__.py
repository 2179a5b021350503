"""Many simulations of one robot: sweeps and searches."""
