"""From frames to densities, a module for each family."""
