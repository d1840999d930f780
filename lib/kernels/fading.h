#pragma once

#include "kernels/sampling.h"

#include <memory>

namespace uavfso {

// One environment, as the sampler needs it. A factor left at its default is switched off.
struct FadingParameters {
    float scale = 1;
    // Independent draws multiply the two. In time, `small` is the G of the Malaga model.
    std::shared_ptr<QuantileTable> large, small;
    Pointing pointing;

    // Independent draws only.
    double blocked_probability = 0;

    // Correlated fading only.
    float scattered = 0;                              // share of the mean power
    std::array<float, 2> angle_sigma{}, angle_bias{}; // in fields of view
    std::array<double, 3> time_constants{ 1, 1, 1 };  // turbulence, pointing, angle; in samples
    int step = 1;                                     // samples between nodes
};

// Gains that hold for `block_length` samples and are independent from block to block.
class BlockFading
{
public:
    BlockFading(uint64_t seed, uint64_t block_length) : d_seed(seed), d_length(block_length) {}

    void set_parameters(const FadingParameters& parameters) { d_parameters = parameters; }
    void fill(float* out, size_t count);

private:
    void draw(uint64_t first_block, size_t blocks, float* out) const;

    FadingParameters d_parameters;
    uint64_t d_seed, d_length, d_position = 0;
};

// Gains that follow eight smooth unit Gaussian streams, stepped at nodes and interpolated.
//
// Each stream has autocorrelation (1 + t) exp(-t). Its state, the value and its slope, is a pair
// of independent unit normals at any step size, so parameters may change with no transient.
class CorrelatedFading
{
public:
    // With `restart_every` above 0, every stretch of that many samples is independent.
    CorrelatedFading(uint64_t seed, uint64_t restart_every);

    void set_parameters(const FadingParameters& parameters);
    void fill(float* out, size_t count);

private:
    static constexpr int streams = 8;

    struct Node {
        std::array<double, streams> value{}, slope{};
        float gain = 0, angle_x = 0, angle_y = 0;
    };
    struct Transition {
        explicit Transition(double step = 1);
        double a[2][2], l00, l10, l11;
    };

    const float* next_normals();
    void evaluate(Node& node) const;
    void start_segment();

    FadingParameters d_parameters;
    uint64_t d_seed, d_restart_every, d_position = 0, d_normals_used = 0;
    std::array<float, tile_size> d_normals;
    std::array<Transition, 3> d_transitions;
    int d_transition_length = 0;
    Node d_from, d_to;
    int d_length = 0, d_offset = 0;
};

// White Gaussian noise of unit variance.
class Noise
{
public:
    explicit Noise(uint64_t seed) : d_key{ seed, Stream::noise } {}

    void fill(float* out, size_t count);

private:
    Key d_key;
    uint64_t d_position = 0;
};

// out = h * in + sigma * noise, a tile at a time so that h and the noise stay in cache.
// `gains` receives h unless it is null; `width` is 2 for complex samples.
template <class Fading>
void propagate(Fading& fading,
               Noise& noise,
               float sigma,
               const float* in,
               size_t count,
               int width,
               float* out,
               float* gains)
{
    alignas(64) float gain_tile[tile_size], noise_tile[2 * tile_size];
    for (size_t done = 0; done < count; done += tile_size) {
        const size_t n = std::min(tile_size, count - done);
        float* h = gains ? gains + done : gain_tile;
        fading.fill(h, n);
        noise.fill(noise_tile, n * width);
        mix(in + done * width, h, noise_tile, sigma, n, width, out + done * width);
    }
}

} // namespace uavfso
