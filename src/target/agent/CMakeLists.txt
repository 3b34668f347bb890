# The agent is a flat image that runs at any address, between the target's instructions and without a C library.
file(GLOB sources CONFIGURE_DEPENDS *.c *.S ../runtime/*.c)
set(common ${PROJECT_SOURCE_DIR}/src/common)
add_executable(agent ${sources} ${common}/raw/writer.c ${common}/raw/mailbox.c ${common}/base/kernel_call.S)
target_compile_options(agent PRIVATE -O2 -flto -ffreestanding -mgeneral-regs-only -fno-stack-protector
  -fcf-protection=none -fvisibility=hidden -fno-asynchronous-unwind-tables -U_FORTIFY_SOURCE -fno-sanitize=all)
target_link_options(agent PRIVATE -O2 -flto -nostdlib -static-pie -fno-sanitize=all -Wl,--build-id=none
  -Wl,-T,${CMAKE_CURRENT_SOURCE_DIR}/agent.ld)
set_target_properties(agent PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/agent.ld)

set(image ${CMAKE_BINARY_DIR}/libexec/census/census-agent)
add_custom_command(OUTPUT ${image} DEPENDS agent
  COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_BINARY_DIR}/libexec/census
  COMMAND ${CMAKE_OBJCOPY} -O binary -j .text $<TARGET_FILE:agent> ${image})
add_custom_target(census-agent ALL DEPENDS ${image})
