#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/uavfso/malaga_source.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace py::literals;
using gr::uavfso::malaga_source;

namespace {

// What is left on an input whose writer has finished; nothing while more may come.
std::optional<int> items_left(gr::block& block, unsigned port)
{
    const gr::buffer_reader_sptr reader = block.detail()->input(port);
    const gr::thread::scoped_lock lock(*reader->mutex());
    return reader->done() ? std::optional(reader->items_available()) : std::nullopt;
}

// Tells the end of a stream from a stop() or lock().
bool has_finished(gr::block& block) { return block.detail() && block.detail()->done(); }

// Whether a flowgraph holds the block, besides its Python wrapper.
bool is_in_flowgraph(gr::block& block) { return block.weak_from_this().use_count() > 1; }

} // namespace

PYBIND11_MODULE(_blocks, m)
{
    m.doc() = "The C++ blocks, and the scheduler state that Python blocks cannot see.";
    py::module_::import("gnuradio.gr");

    auto make = [](double alpha,
                   double beta,
                   double b0,
                   double rho,
                   double omega,
                   double phase,
                   bool normalize,
                   py::object seed) {
        const auto checks = py::module_::import("gnuradio.uavfso.checks");
        const auto checked = checks.attr("seed_or_fresh")(seed).cast<uint64_t>();
        return malaga_source::make(alpha, beta, b0, rho, omega, phase, normalize, checked);
    };
    py::class_<malaga_source, gr::sync_block, gr::block, gr::basic_block, malaga_source::sptr>(
        m, "malaga_source", "Independent Malaga turbulence gains, of mean 1 if `normalize`.")
        .def(py::init(make),
             "alpha"_a = 8.2,
             "beta"_a = 4,
             "b0"_a = 0.1079,
             "rho"_a = 0.596,
             "omega"_a = 1.3265,
             "phase"_a = M_PI / 2,
             "normalize"_a = true,
             "seed"_a = py::none())
        .def("set_parameters",
             &malaga_source::set_parameters,
             "alpha"_a,
             "beta"_a,
             "b0"_a,
             "rho"_a,
             "omega"_a,
             "phase"_a);

    m.def("items_left", &items_left);
    m.def("has_finished", &has_finished);
    m.def("is_in_flowgraph", &is_in_flowgraph);
}
