"""From the front to what is reported: refitted on every row, rounded and judged."""
