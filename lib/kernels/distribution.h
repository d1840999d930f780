#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

namespace uavfso {

// The distribution of a positive variable h, tabulated in t = ln h.
//
// Nodes are uniform in s, with t = width * sinh(s): dense round the mean, yet reaching
// probabilities of 1e-30 in a few hundred nodes however long the tails are.
class Distribution
{
public:
    // `log_density` is ln of the density of t, up to a constant.
    Distribution(const std::function<double(double)>& log_density, double width);

    // Both have mean 1.
    static Distribution gamma(double shape);
    static Distribution lognormal(double scintillation_index);
    // Of two independent variables.
    static Distribution product(const Distribution& a, const Distribution& b);

    double pdf(double h) const;
    double cdf(double h) const;

    // A quadrature rule: E[f(h)] is the sum of weights * f(exp(log_nodes)).
    const std::vector<double>& log_nodes() const { return d_t; }
    std::vector<double> weights() const;

    // The t with exp(log_tail) of the probability below it, or above it; `log_tails` ascends.
    std::vector<double> log_quantiles(const std::vector<double>& log_tails, bool upper) const;

private:
    double position(double t) const;
    double density_at(double position) const;
    double mass(double from, double to) const;
    double log_h_density(double t) const;

    double d_width;
    int d_first = 0;
    std::vector<double> d_t;
    std::vector<double> d_log_mass; // per unit of node index
    std::vector<double> d_below;
    std::vector<double> d_above;
};

// Maps a random word to a sample. The top bit picks the tail and the rest is a tail probability.
// Its float exponent and leading mantissa bits index the table, so both tails are log-spaced
// down to 2^-33.
struct QuantileTable {
    static constexpr int bins_per_octave_log2 = 6;
    static constexpr int fraction_bits = 23 - bins_per_octave_log2;
    static constexpr int first_bin = 126 << bins_per_octave_log2; // the float 0.5
    static constexpr int side = (32 << bins_per_octave_log2) + 2;

    explicit QuantileTable(const Distribution& distribution);

    // The sample at the same quantile as the standard normal value z.
    float at_normal(float z) const;

    std::array<float, 2 * side> values;
};

} // namespace uavfso
