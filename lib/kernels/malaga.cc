#include "kernels/malaga.h"

#include "kernels/sampling.h"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>

namespace uavfso {
namespace {

double checked(const char* name, double value, double low, double high)
{
    if (value >= low && value <= high)
        return value;
    std::ostringstream message;
    message << name << " must be a number from " << low << " to " << high << ", not " << value;
    throw std::invalid_argument(message.str());
}

// ln 1F1(beta; 1; x), summed outward from the largest term. Where the terms form a wide bell,
// every n-th one gives the same sum.
long double log_kummer(long double beta, long double x)
{
    if (x <= 0)
        return 0;
    auto log_term = [&](long double k) {
        return std::lgamma(beta + k) - 2 * std::lgamma(k + 1) + k * std::log(x);
    };
    const long double peak = std::floor((x + std::sqrt(x * x + 4 * beta * x)) / 2);
    const long double stride = std::max(1.0L, std::floor(std::sqrt(peak) / 3));
    const long double largest = log_term(peak);
    long double sum = 1;
    for (long double step : { stride, -stride }) {
        long double term = 1;
        for (long double k = peak + step; k >= 0 && term > 1e-17L; k += step)
            sum += term = std::exp(log_term(k) - largest);
    }
    return largest + std::log(sum * stride) - std::lgamma(beta);
}

// The small-scale factor, a shadowed Rician power of mean 1.
Distribution small_scale(double beta, double scattered)
{
    // Less scatter than this is lost to rounding in the series, and changes nothing measurable.
    if (scattered < 1e-9)
        return Distribution::gamma(beta);
    const long double coherent = 1 - scattered;
    const long double share = coherent / (scattered * beta + coherent);
    auto log_density = [=](double t) {
        const long double y = std::exp((long double)t) / scattered;
        return double(t - y + log_kummer(beta, share * y));
    };
    const double variance = scattered * (1 + coherent) + coherent * coherent / beta;
    return { log_density, std::min(1.0, std::sqrt(variance)) };
}

QuantileTable scaled_table(const Malaga& malaga, bool normalize)
{
    QuantileTable table(malaga.distribution());
    if (!normalize)
        for (float& value : table.values)
            value *= malaga.mean();
    return table;
}

} // namespace

Malaga::Malaga(double alpha, double beta, double b0, double rho, double omega, double phase)
    : alpha(checked("alpha", alpha, 0.01, 1e9)), beta(checked("beta", beta, 0.01, 1e9))
{
    const double scatter = 2 * checked("b0", b0, 0, 1e9);
    const double coupled = scatter * checked("rho", rho, 0, 1);
    const double beat = 2 * std::sqrt(coupled * checked("omega", omega, 0, 1e9));
    coherent = std::max(0.0, omega + coupled + beat * std::cos(checked("phase", phase, -1e3, 1e3)));
    scattered = scatter - coupled;
    if (!(mean() > 1e-12))
        throw std::invalid_argument("b0, rho, omega and phase leave no received power");
}

Distribution Malaga::distribution() const
{
    return Distribution::product(Distribution::gamma(alpha), small_scale(beta, scattered / mean()));
}

MalagaSampler::MalagaSampler(const Malaga& malaga, bool normalize, uint64_t seed)
    : d_table(scaled_table(malaga, normalize)), d_seed(seed)
{
}

MalagaSampler MalagaSampler::reseeded(uint64_t seed) const
{
    MalagaSampler copy = *this;
    copy.d_seed = seed, copy.d_position = 0;
    return copy;
}

void MalagaSampler::set_distribution(const Malaga& malaga, bool normalize)
{
    d_table = scaled_table(malaga, normalize);
}

void MalagaSampler::fill(float* out, size_t count)
{
    fill_by_tiles(d_position, count, out, [&](Span span, float* tile) {
        std::fill_n(tile, span.count, 1.0f);
        multiply_by_draws({ d_seed, Stream::source }, span, d_table, tile);
    });
    d_position += count;
}

} // namespace uavfso
