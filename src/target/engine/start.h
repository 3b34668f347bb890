// Loads the program that the launch request names, and runs it.
#pragma once

// Takes main's argv. Returns only if it was not started by census, with an exit status.
// Calls add_measures once the run's options are known.
int engine_main(char **arguments, void (*add_measures)(void));
