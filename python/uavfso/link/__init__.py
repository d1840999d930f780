"""The framed, synchronised link between two machines, on arrays."""
