"""The search for a spline's free knots."""
