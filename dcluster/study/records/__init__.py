"""What a run records besides its cells: the plan, the software's versions, and the analyses."""
