"""Speed, memory and accuracy measurements; see docs/speed.md and accuracy/README.md."""
