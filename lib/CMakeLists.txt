file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*.cc)
add_library(uavfso-kernels STATIC ${kernel_sources})
target_include_directories(uavfso-kernels PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(uavfso-kernels PUBLIC hwy::hwy)
# Fusing a loop's body but not its tail would make samples depend on the chunk size.
target_compile_options(uavfso-kernels PRIVATE -ffp-contract=off -fno-math-errno)

# A wheel has no place for a shared library, so there the block lives in the Python module.
if(SKBUILD)
    add_library(gnuradio-uavfso STATIC malaga_source.cc)
else()
    add_library(gnuradio-uavfso SHARED malaga_source.cc)
    set_target_properties(gnuradio-uavfso PROPERTIES SOVERSION ${PROJECT_VERSION}
                                                     INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS gnuradio-uavfso LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
target_include_directories(gnuradio-uavfso PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(gnuradio-uavfso PUBLIC gnuradio::gnuradio-runtime PRIVATE uavfso-kernels)
