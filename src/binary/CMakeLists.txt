census_library(binary base x86 dw elf iberty deflate zstd)
