census_library(binary base x86 iberty)
census_link_archives(binary dw elf z deflate zstd lzma)
target_include_directories(binary SYSTEM PRIVATE ${CENSUS_LIBIBERTY_INCLUDE})
