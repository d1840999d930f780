file(GLOB kernel_bindings CONFIGURE_DEPENDS kernels/*.cc)
pybind11_add_module(_kernels NO_EXTRAS ${kernel_bindings})
target_link_libraries(_kernels PRIVATE uavfso-kernels)

pybind11_add_module(_blocks NO_EXTRAS blocks.cc)
target_link_libraries(_blocks PRIVATE gnuradio-uavfso)

# pybind11 shares types only between modules with the same ABI tags. Some builds of GNU Radio,
# conda-forge's among them, blank theirs.
file(STRINGS ${Gnuradio_DIR}/GrPybind.cmake blanks_abi_tags REGEX "PYBIND11_BUILD_ABI")
if(blanks_abi_tags)
    target_compile_definitions(_blocks PRIVATE PYBIND11_COMPILER_TYPE="" PYBIND11_BUILD_ABI="")
endif()

set_target_properties(_kernels _blocks PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(NOT SKBUILD)
    get_filename_component(package ${PACKAGE_DIR} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
    file(RELATIVE_PATH to_library ${package} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(_blocks PROPERTIES INSTALL_RPATH "$ORIGIN/${to_library}")
endif()
install(TARGETS _kernels _blocks LIBRARY DESTINATION ${PACKAGE_DIR})
