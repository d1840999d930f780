#include "kernels/distribution.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace uavfso {
namespace {

constexpr double node_step = 0.02;
constexpr double tail_depth = 70; // nats below the peak at which the table ends
constexpr int stencil = 6;

} // namespace

Distribution::Distribution(const std::function<double(double)>& log_density, double width)
    : d_width(width)
{
    double peak = -HUGE_VAL;
    auto extend = [&](int node) {
        const double stretched = std::sinh(node * node_step);
        const double jacobian = 0.5 * std::log(1 + stretched * stretched);
        d_t.push_back(width * stretched);
        d_log_mass.push_back(log_density(d_t.back()) + jacobian);
        peak = std::max(peak, d_log_mass.back());
        return d_log_mass.back() > peak - tail_depth;
    };
    while (extend(d_first))
        --d_first;
    std::reverse(d_t.begin(), d_t.end());
    std::reverse(d_log_mass.begin(), d_log_mass.end());
    for (int node = 1; extend(node); ++node) {
    }

    double total = 0;
    for (double value : d_log_mass)
        total += std::exp(value - peak);
    const double log_total = peak + std::log(total);
    for (double& value : d_log_mass)
        value -= log_total;

    // Each tail is summed from its own end, so that neither is lost to rounding.
    const size_t cells = d_t.size() - 1;
    std::vector<double> masses(cells);
    for (size_t i = 0; i < cells; ++i)
        masses[i] = mass(i, i + 1);
    d_below.assign(cells + 1, 0);
    d_above.assign(cells + 1, 0);
    std::partial_sum(masses.begin(), masses.end(), d_below.begin() + 1);
    std::partial_sum(masses.rbegin(), masses.rend(), d_above.rbegin() + 1);
}

Distribution Distribution::gamma(double shape)
{
    return { [shape](double t) { return shape * (t - std::expm1(t)); },
             std::min(1.0, 1 / std::sqrt(shape)) };
}

Distribution Distribution::lognormal(double scintillation_index)
{
    const double variance = std::log1p(scintillation_index);
    return { [variance](double t) { return -std::pow(t + variance / 2, 2) / (2 * variance); },
             std::sqrt(variance) };
}

Distribution Distribution::product(const Distribution& a, const Distribution& b)
{
    // The narrower one's nodes resolve both densities.
    const Distribution& narrow = a.d_width < b.d_width ? a : b;
    const Distribution& wide = a.d_width < b.d_width ? b : a;
    const std::vector<double> weights = narrow.weights();
    auto log_density = [&](double t) {
        double sum = 1e-60; // keeps the logarithm finite past both tables' ends
        for (size_t j = 0; j < weights.size(); ++j)
            sum += weights[j] * wide.log_h_density(t - narrow.d_t[j]);
        return std::log(sum);
    };
    return { log_density, std::min(1.0, std::hypot(a.d_width, b.d_width)) };
}

double Distribution::position(double t) const
{
    return std::asinh(t / d_width) / node_step - d_first;
}

double Distribution::density_at(double position) const
{
    // Lagrange interpolation of the logarithm.
    static constexpr double divisors[stencil] = { -120, 24, -12, 12, -24, 120 };
    const int start = std::clamp(int(position) - 2, 0, int(d_t.size()) - stencil);
    double sum = 0;
    for (int i = 0; i < stencil; ++i) {
        double term = d_log_mass[start + i] * (1 / divisors[i]);
        for (int j = 0; j < stencil; ++j)
            if (j != i)
                term *= position - (start + j);
        sum += term;
    }
    return std::exp(sum);
}

double Distribution::mass(double from, double to) const
{
    // Three-point Gauss-Legendre.
    const double middle = (from + to) / 2, offset = std::sqrt(0.15) * (to - from);
    const double sides = density_at(middle - offset) + density_at(middle + offset);
    return (to - from) * (8 * density_at(middle) + 5 * sides) / 18;
}

double Distribution::log_h_density(double t) const
{
    if (!(t > d_t.front() && t < d_t.back()))
        return 0;
    return density_at(position(t)) / (node_step * std::sqrt(d_width * d_width + t * t));
}

double Distribution::pdf(double h) const { return h > 0 ? log_h_density(std::log(h)) / h : 0; }

double Distribution::cdf(double h) const
{
    const double t = std::log(h);
    if (!(t > d_t.front()))
        return 0;
    if (t >= d_t.back())
        return 1;
    const double at = position(t);
    const size_t node = std::min(size_t(std::max(at, 0.0)), d_t.size() - 1);
    return std::min(1.0, d_below[node] + mass(node, at));
}

std::vector<double> Distribution::weights() const
{
    std::vector<double> weights;
    for (double value : d_log_mass)
        weights.push_back(std::exp(value));
    return weights;
}

std::vector<double> Distribution::log_quantiles(const std::vector<double>& log_tails,
                                                bool upper) const
{
    // Cubic Hermite interpolation of t against the log of the tail, walking in from its end.
    struct Knot {
        double t, log_tail, slope;
    };
    auto knot = [&](size_t from_end) {
        const size_t i = upper ? d_t.size() - 1 - from_end : from_end;
        const double tail = upper ? d_above[i] : d_below[i];
        const double spacing = node_step * std::sqrt(d_width * d_width + d_t[i] * d_t[i]);
        const double slope = tail * spacing / std::exp(d_log_mass[i]);
        return Knot{ d_t[i], std::log(tail), upper ? -slope : slope };
    };
    size_t next = 2;
    Knot outer = knot(1), inner = knot(next);
    std::vector<double> result;
    result.reserve(log_tails.size());
    for (double log_tail : log_tails) {
        while (inner.log_tail < log_tail) {
            outer = inner;
            inner = knot(++next);
        }
        const double span = inner.log_tail - outer.log_tail, rise = inner.t - outer.t;
        const double u = (log_tail - outer.log_tail) / span;
        const double bend = (1 - u) * (outer.slope * span - rise) - u * (inner.slope * span - rise);
        result.push_back(outer.t + u * (rise + (1 - u) * bend));
    }
    return result;
}

QuantileTable::QuantileTable(const Distribution& distribution)
{
    static const std::vector<double> log_tails = [] {
        std::vector<double> tails;
        for (uint32_t bin = first_bin; bin < first_bin + side; ++bin) {
            const uint32_t bits = bin << fraction_bits;
            float words;
            std::memcpy(&words, &bits, sizeof words);
            tails.push_back(std::log(words * 0x1p-32));
        }
        return tails;
    }();
    for (bool upper : { false, true }) {
        const std::vector<double> half = distribution.log_quantiles(log_tails, upper);
        for (int i = 0; i < side; ++i)
            values[upper * side + i] = std::exp(float(half[i]));
    }
}

float QuantileTable::at_normal(float z) const
{
    const float words = std::max(0.5f, 0x1p31f * std::erfc(std::abs(z) * float(M_SQRT1_2)));
    uint32_t bits;
    std::memcpy(&bits, &words, sizeof bits);
    const float* knot = &values[(bits >> fraction_bits) - first_bin + (z > 0) * side];
    const float fraction = float(bits % (1 << fraction_bits)) / (1 << fraction_bits);
    return knot[0] + fraction * (knot[1] - knot[0]);
}

} // namespace uavfso
