cmake_minimum_required(VERSION 3.18)
project(gr-uavfso VERSION 0.1.0 LANGUAGES CXX C)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
option(UAVFSO_SANITIZE "Build the C++ tests, under ASan and UBSan" OFF)

# Build for the Python that can import GNU Radio, which need not be the first on PATH.
if(NOT Python_EXECUTABLE)
    find_program(FIRST_PYTHON python3)
    foreach(candidate ${FIRST_PYTHON} /usr/bin/python3)
        execute_process(COMMAND ${candidate} -c "from gnuradio import gr"
                        RESULT_VARIABLE failed ERROR_QUIET)
        if(NOT failed)
            set(Python_EXECUTABLE ${candidate} CACHE FILEPATH "The Python that has GNU Radio")
            break()
        endif()
    endforeach()
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
set(PYTHON_EXECUTABLE ${Python_EXECUTABLE})
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(sys.base_prefix, end='')"
                OUTPUT_VARIABLE PYTHON_BASE_PREFIX)
list(APPEND CMAKE_PREFIX_PATH ${PYTHON_BASE_PREFIX})

include(GNUInstallDirs)
# GNU Radio's own search for Python would clash with the one above.
set(ENABLE_PYTHON OFF CACHE BOOL "" FORCE)
find_package(Gnuradio 3.10 REQUIRED)
find_package(hwy REQUIRED)
# It must be the pybind11 that GNU Radio was built with, so pip's is not searched for.
find_package(pybind11 CONFIG REQUIRED)

if(SKBUILD)
    set(PACKAGE_DIR gnuradio/uavfso)
    set(DATA_DIR ${SKBUILD_DATA_DIR}/share/gnuradio)
else()
    execute_process(
        COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/site_directory.py
                ${CMAKE_INSTALL_PREFIX}
        OUTPUT_VARIABLE site_directory OUTPUT_STRIP_TRAILING_WHITESPACE)
    set(GR_PYTHON_DIR ${site_directory} CACHE STRING "Where the Python package goes")
    set(PACKAGE_DIR ${GR_PYTHON_DIR}/gnuradio/uavfso)
    set(DATA_DIR share/gnuradio)
    configure_file(apps/uavfso.in apps/uavfso @ONLY)
    install(PROGRAMS ${PROJECT_BINARY_DIR}/apps/uavfso DESTINATION ${CMAKE_INSTALL_BINDIR})
    install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endif()

add_subdirectory(lib)
add_subdirectory(python/uavfso/bindings)

install(DIRECTORY python/uavfso/ DESTINATION ${PACKAGE_DIR}
        PATTERN bindings EXCLUDE PATTERN __pycache__ EXCLUDE PATTERN "*.so" EXCLUDE)
install(DIRECTORY grc/ DESTINATION ${DATA_DIR}/grc/blocks)
install(DIRECTORY examples/ DESTINATION ${DATA_DIR}/examples/uavfso)

if(UAVFSO_SANITIZE)
    enable_testing()
    add_subdirectory(tests/kernels)
endif()
