"""What is due, and the one pass that does it. The commands, assets and sensors all call these."""
