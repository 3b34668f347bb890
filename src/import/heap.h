// Tunes malloc for importing.
#pragma once

// From here on, malloc keeps the memory that this process frees.
void heap_prepare(void);
