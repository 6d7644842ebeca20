"""What only saves time. None of it is trusted: a fault here cannot get past the proof."""
