#pragma once

// Vector kernels for random draws. The generator is counter based (Threefry4x32), so draw i of a
// stream is the same however the calls are cut and on every SIMD target.

#include "kernels/distribution.h"

#include <algorithm>
#include <cstddef>
#include <string>

namespace uavfso {

constexpr size_t group_size = 64;
constexpr size_t tile_size = 1024; // a few tiles fit in the L1 cache

enum class Stream : uint32_t {
    source,
    turbulence,
    turbulence_small_scale,
    pointing_x,
    pointing_y,
    arrival,
    noise,
    process,
};

struct Key {
    uint64_t seed;
    Stream stream;
};

// Whole groups of draws, at most one tile.
struct Span {
    uint64_t first;
    size_t count;
};

// The share of the beam that the aperture collects, relative to a centred beam. Lengths are in
// units that make a wide beam's profile exp(-r^2).
struct Pointing {
    std::array<float, 2> sigma{}, bias{};
    // For a narrow beam: ln of the profile at radii first_radius + i * radius_step.
    std::vector<float> log_profile;
    float first_radius = 0, radius_step = 1;

    float gain(float x, float y) const;
};

void draw_words(Key key, Span span, uint32_t* out);
void draw_normals(Key key, Span span, float* out);
void multiply_by_draws(Key key, Span span, const QuantileTable& table, float* gains);
void multiply_by_pointing(uint64_t seed, Span span, const Pointing& pointing, float* gains);
void zero_with_probability(Key key, Span span, double probability, float* gains);
// out[i] = start + slope * (offset + i)
void fill_ramp(float start, float slope, int offset, size_t count, float* out);
// out = gains * in + sigma * noise, where each gain serves `width` floats (2 for complex).
void mix(const float* in,
         const float* gains,
         const float* noise,
         float sigma,
         size_t count,
         int width,
         float* out);

std::vector<std::string> simd_targets();
// For tests. An empty name restores the best target.
void use_simd_target(const std::string& name);

// Writes draws [first, first + count) of `generate(span, tile)`, which makes only whole groups.
template <class Generate>
void fill_by_tiles(uint64_t first, size_t count, float* out, Generate generate)
{
    alignas(64) float tile[tile_size];
    while (count) {
        const size_t skip = first % group_size, taken = std::min(count, tile_size - skip);
        const size_t groups = (skip + taken + group_size - 1) / group_size;
        const Span span{ first - skip, groups * group_size };
        if (span.count == taken) {
            generate(span, out);
        } else {
            generate(span, tile);
            std::copy_n(tile + skip, taken, out);
        }
        first += taken, out += taken, count -= taken;
    }
}

inline void fill_normals(Key key, uint64_t first, size_t count, float* out)
{
    fill_by_tiles(
        first, count, out, [&](Span span, float* tile) { draw_normals(key, span, tile); });
}

} // namespace uavfso
