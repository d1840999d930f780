#include "bindings.h"

std::vector<Binder>& binders()
{
    static std::vector<Binder> all;
    return all;
}

PYBIND11_MODULE(_kernels, m)
{
    m.doc() = "Sampling and decoding kernels. They need no GNU Radio and release the GIL.";
    for (Binder bind : binders())
        bind(m);
}
