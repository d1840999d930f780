#include "kernels/malaga.h"

#include <gnuradio/io_signature.h>
#include <gnuradio/uavfso/malaga_source.h>

#include <mutex>
#include <random>

namespace gr::uavfso {
namespace {

using ::uavfso::Malaga;

class malaga_source_impl : public malaga_source
{
public:
    malaga_source_impl(const Malaga& malaga, bool normalize, uint64_t seed)
        : sync_block("malaga_source",
                     io_signature::make(0, 0, 0),
                     io_signature::make(1, 1, sizeof(float))),
          d_normalize(normalize), d_sampler(malaga, normalize, seed)
    {
        // With the default buffer, waking threads costs more than drawing.
        set_min_output_buffer(0, 1 << 17);
    }

    void set_parameters(
        double alpha, double beta, double b0, double rho, double omega, double phase) override
    {
        const Malaga malaga(alpha, beta, b0, rho, omega, phase);
        const std::lock_guard lock(d_mutex);
        d_sampler.set_distribution(malaga, d_normalize);
    }

    int work(int count, gr_vector_const_void_star&, gr_vector_void_star& outputs) override
    {
        const std::lock_guard lock(d_mutex);
        d_sampler.fill(static_cast<float*>(outputs[0]), count);
        return count;
    }

private:
    const bool d_normalize;
    ::uavfso::MalagaSampler d_sampler;
    std::mutex d_mutex;
};

uint64_t fresh_seed()
{
    std::random_device entropy;
    return std::uniform_int_distribution<uint64_t>()(entropy);
}

} // namespace

malaga_source::sptr malaga_source::make(double alpha,
                                        double beta,
                                        double b0,
                                        double rho,
                                        double omega,
                                        double phase,
                                        bool normalize,
                                        std::optional<uint64_t> seed)
{
    return gnuradio::make_block_sptr<malaga_source_impl>(
        Malaga(alpha, beta, b0, rho, omega, phase), normalize, seed ? *seed : fresh_seed());
}

} // namespace gr::uavfso
