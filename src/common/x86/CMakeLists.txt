census_library(x86 base Zydis)
