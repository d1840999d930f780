#pragma once

#include "kernels/distribution.h"

#include <cstddef>

namespace uavfso {

// h = X * |sqrt(G * coherent) + CN(0, scattered)|^2, with X ~ Gamma(alpha) and G ~ Gamma(beta),
// both of mean 1.
struct Malaga {
    // Throws std::invalid_argument, naming the parameter.
    Malaga(double alpha, double beta, double b0, double rho, double omega, double phase);

    double mean() const { return coherent + scattered; }
    // Of h / mean().
    Distribution distribution() const;

    double alpha, beta, coherent, scattered;
};

// Independent Malaga gains. Sample i depends on the seed and i alone.
class MalagaSampler
{
public:
    MalagaSampler(const Malaga& malaga, bool normalize, uint64_t seed);

    // A copy at the start of another sequence.
    MalagaSampler reseeded(uint64_t seed) const;
    void fill(float* out, size_t count);
    // Carries on from the same place in the random sequence.
    void set_distribution(const Malaga& malaga, bool normalize);

private:
    QuantileTable d_table;
    uint64_t d_seed;
    uint64_t d_position = 0;
};

} // namespace uavfso
