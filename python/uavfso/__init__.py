"""UAV free-space optical links for GNU Radio."""
