set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(uavfso-kernels PUBLIC ${sanitizers} -O1)
target_link_options(uavfso-kernels PUBLIC ${sanitizers})

add_executable(kernel_tests kernel_tests.cc)
target_link_libraries(kernel_tests PRIVATE uavfso-kernels)
add_test(NAME kernel_tests COMMAND kernel_tests)
