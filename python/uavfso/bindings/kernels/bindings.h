#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <vector>

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style>;

using Binder = void (*)(py::module_&);
std::vector<Binder>& binders();

// Each file of this folder adds its own part of the module.
#define UAVFSO_BINDINGS(m)                                                                         \
    static void bind_file(py::module_&);                                                           \
    static const bool registered = (binders().push_back(bind_file), true);                         \
    static void bind_file(py::module_& m)
