"""`statbook quiz`: problems and quiz questions, gathered in `bank`, and its three exports."""
