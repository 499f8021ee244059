"""Shape constraints: probes that test them quickly, and interval arithmetic that proves them."""
