"""What the demonstrations show a network."""

# Each law, its number of variables, and their range.
DEMO_LAWS = (
    ("3*x0**2 + 1", 1, (-2, 2)),
    ("2*sin(1.5*x0) + 0.5", 1, (-3, 3)),
    ("5*x0*exp(-0.8*x0)", 1, (0, 6)),
    ("4*x0/x1", 2, (1, 4)),
    ("x0**2 + 3*cos(x1)", 2, (-3, 3)),
)
DEMO_POINTS = 40
