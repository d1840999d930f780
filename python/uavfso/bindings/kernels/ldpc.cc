#include "kernels/ldpc.h"

#include "bindings.h"

#include <algorithm>

namespace {

Array<float>
decode(const Array<float>& odds, const Array<std::int32_t>& chips_of_check, int max_iterations)
{
    if (odds.ndim() != 2 || chips_of_check.ndim() != 2 || !chips_of_check.size()) {
        throw py::value_error("expected [words, length] odds and [checks, weight] chip indices");
    }
    const uavfso::LdpcCode code{ static_cast<std::size_t>(odds.shape(1)),
                                 static_cast<std::size_t>(chips_of_check.shape(0)),
                                 static_cast<std::size_t>(chips_of_check.shape(1)),
                                 chips_of_check.data() };
    const auto [lowest, highest] =
        std::minmax_element(code.chips_of_check, code.chips_of_check + chips_of_check.size());
    if (code.row_weight > code.max_row_weight || *lowest < 0 || *highest >= odds.shape(1)) {
        throw py::value_error("a check has too many chips, or one that is outside the word");
    }
    Array<float> posterior({ odds.shape(0), odds.shape(1) });
    float* const output = posterior.mutable_data();
    {
        const py::gil_scoped_release release;
        uavfso::ldpc_decode(code, max_iterations, odds.data(), output, odds.shape(0));
    }
    return posterior;
}

} // namespace

UAVFSO_BINDINGS(m)
{
    m.def("ldpc_decode",
          &decode,
          py::arg("odds"),
          py::arg("chips_of_check"),
          py::arg("max_iterations"));
}
