"""Number systems, and bounds on their rounding. Nothing here knows of SVMs."""
