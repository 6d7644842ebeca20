"""What is proved about an answer. Nothing here imports a solver."""
