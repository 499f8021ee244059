"""From candidate formulas to a result: data, noise, description length and the front."""
