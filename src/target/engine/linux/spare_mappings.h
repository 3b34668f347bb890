// Mappings that are held back from a program that makes many, so that the engine has some left at vm.max_map_count.
#pragma once

// Before each call by which the program may add a mapping. Takes the engine lock if it needs it.
void spare_mappings_note_call(void);
