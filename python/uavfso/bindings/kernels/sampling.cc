#include "bindings.h"
#include "kernels/fading.h"
#include "kernels/malaga.h"

#include <optional>

using namespace uavfso;
using namespace py::literals;

namespace {

template <class Source>
py::class_<Source> bind_source(py::module_& m, const char* name)
{
    auto fill = [](Source& source, Array<float> out) {
        float* data = out.mutable_data();
        const size_t count = out.size();
        py::gil_scoped_release unlocked;
        source.fill(data, count);
    };
    return py::class_<Source>(m, name).def("fill", fill, "out"_a.noconvert());
}

template <class Fading>
void bind_fading(py::module_& m, const char* name)
{
    auto run = [](Fading& fading,
                  Noise& noise,
                  float sigma,
                  Array<float> in,
                  int width,
                  Array<float> out,
                  std::optional<Array<float>> gains) {
        const py::ssize_t count = width == 2 ? in.size() / 2 : in.size();
        if (count * width != out.size() || in.size() != out.size() ||
            (gains && gains->size() != count))
            throw py::value_error("input, output and gains must have the same length");
        const float* from = in.data();
        float* to = out.mutable_data();
        float* h = gains ? gains->mutable_data() : nullptr;
        py::gil_scoped_release unlocked;
        propagate(fading, noise, sigma, from, count, width, to, h);
    };
    bind_source<Fading>(m, name)
        .def(py::init<uint64_t, uint64_t>())
        .def("set_parameters", &Fading::set_parameters)
        .def("propagate",
             run,
             "noise"_a,
             "sigma"_a,
             "samples"_a,
             "width"_a,
             "out"_a.noconvert(),
             "gains"_a.noconvert());
}

} // namespace

UAVFSO_BINDINGS(m)
{
    m.def("simd_targets", &simd_targets);
    m.def("use_simd_target", &use_simd_target);
    m.def("first_words", [](uint64_t seed) {
        std::array<uint32_t, group_size> words;
        draw_words({ seed, Stream::source }, { 0, group_size }, words.data());
        return words;
    });

    py::class_<Distribution>(m, "Distribution")
        .def_static("gamma", &Distribution::gamma)
        .def_static("lognormal", &Distribution::lognormal)
        .def("pdf", py::vectorize(&Distribution::pdf))
        .def("cdf", py::vectorize(&Distribution::cdf))
        .def_property_readonly("log_nodes", &Distribution::log_nodes)
        .def_property_readonly("weights", &Distribution::weights);
    py::class_<QuantileTable, std::shared_ptr<QuantileTable>>(m, "QuantileTable")
        .def(py::init<const Distribution&>())
        .def("at_normal", py::vectorize(&QuantileTable::at_normal));
    py::class_<Malaga>(m, "Malaga")
        .def(py::init<double, double, double, double, double, double>())
        .def_readonly("coherent", &Malaga::coherent)
        .def_readonly("scattered", &Malaga::scattered)
        .def("mean", &Malaga::mean)
        .def("distribution", &Malaga::distribution);
    bind_source<MalagaSampler>(m, "MalagaSampler")
        .def(py::init<const Malaga&, bool, uint64_t>())
        .def("reseeded", &MalagaSampler::reseeded);

    py::class_<Pointing>(m, "Pointing")
        .def_readwrite("sigma", &Pointing::sigma)
        .def_readwrite("bias", &Pointing::bias)
        .def_readwrite("log_profile", &Pointing::log_profile)
        .def_readwrite("first_radius", &Pointing::first_radius)
        .def_readwrite("radius_step", &Pointing::radius_step);
    py::class_<FadingParameters>(m, "FadingParameters")
        .def(py::init<>())
        .def_readwrite("scale", &FadingParameters::scale)
        .def_readwrite("large", &FadingParameters::large)
        .def_readwrite("small", &FadingParameters::small)
        .def_readwrite("pointing", &FadingParameters::pointing)
        .def_readwrite("blocked_probability", &FadingParameters::blocked_probability)
        .def_readwrite("scattered", &FadingParameters::scattered)
        .def_readwrite("angle_sigma", &FadingParameters::angle_sigma)
        .def_readwrite("angle_bias", &FadingParameters::angle_bias)
        .def_readwrite("time_constants", &FadingParameters::time_constants)
        .def_readwrite("step", &FadingParameters::step);
    bind_source<Noise>(m, "Noise").def(py::init<uint64_t>());
    bind_fading<BlockFading>(m, "BlockFading");
    bind_fading<CorrelatedFading>(m, "CorrelatedFading");
}
