"""Arrays in, solution out. Solvers validate nothing."""
