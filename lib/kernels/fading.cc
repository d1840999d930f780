#include "kernels/fading.h"

#include <cmath>

namespace uavfso {

void BlockFading::draw(uint64_t first_block, size_t blocks, float* out) const
{
    const FadingParameters& p = d_parameters;
    const Pointing& beam = p.pointing;
    fill_by_tiles(first_block, blocks, out, [&](Span span, float* tile) {
        std::fill_n(tile, span.count, p.scale);
        if (p.large)
            multiply_by_draws({ d_seed, Stream::turbulence }, span, *p.large, tile);
        if (p.small)
            multiply_by_draws({ d_seed, Stream::turbulence_small_scale }, span, *p.small, tile);
        if (beam.sigma[0] || beam.sigma[1] || beam.bias[0] || beam.bias[1])
            multiply_by_pointing(d_seed, span, beam, tile);
        zero_with_probability({ d_seed, Stream::arrival }, span, p.blocked_probability, tile);
    });
}

void BlockFading::fill(float* out, size_t count)
{
    if (d_length == 1) {
        draw(d_position, count, out);
        d_position += count;
        return;
    }
    float gains[tile_size];
    while (count) {
        const uint64_t first = d_position / d_length, last = (d_position + count - 1) / d_length;
        const size_t blocks = std::min<uint64_t>(tile_size, last - first + 1);
        draw(first, blocks, gains);
        for (size_t i = 0; i < blocks; ++i) {
            const size_t n = std::min<uint64_t>(count, (first + i + 1) * d_length - d_position);
            out = std::fill_n(out, n, gains[i]);
            d_position += n, count -= n;
        }
    }
}

// The exact solution over `step` time constants: state' = a * state + l * normals, where
// l l^T = I - a a^T.
CorrelatedFading::Transition::Transition(double step)
{
    const double decay = std::exp(-step), x = 2 * step;
    a[0][0] = decay * (1 + step), a[0][1] = decay * step;
    a[1][0] = -decay * step, a[1][1] = decay * (1 - step);
    // The closed form cancels to nothing for small steps.
    const double q00 = x < 1e-3 ? decay * decay * x * x * x / 6 * (1 + x / 4)
                                : 1 - decay * decay * (1 + x + x * x / 2);
    const double q11 = -std::expm1(-x) + decay * decay * x * (1 - step);
    l00 = std::sqrt(q00);
    l10 = decay * decay * x * step / l00;
    l11 = std::sqrt(q11 - l10 * l10);
}

CorrelatedFading::CorrelatedFading(uint64_t seed, uint64_t restart_every)
    : d_seed(seed), d_restart_every(restart_every)
{
}

void CorrelatedFading::set_parameters(const FadingParameters& parameters)
{
    d_parameters = parameters;
    d_transition_length = 0;
    evaluate(d_from);
    evaluate(d_to);
}

const float* CorrelatedFading::next_normals()
{
    const size_t at = d_normals_used % tile_size;
    if (!at)
        draw_normals({ d_seed, Stream::process }, { d_normals_used, tile_size }, d_normals.data());
    d_normals_used += 2 * streams;
    return &d_normals[at];
}

void CorrelatedFading::evaluate(Node& node) const
{
    const FadingParameters& p = d_parameters;
    const auto& z = node.value;
    node.gain = p.scale;
    if (p.large)
        node.gain *= p.large->at_normal(z[0]);
    if (p.small) {
        const float spread = std::sqrt(p.scattered / 2);
        const float real = std::sqrt(p.small->at_normal(z[1]) * (1 - p.scattered)) + spread * z[2];
        const float imaginary = spread * z[3];
        node.gain *= real * real + imaginary * imaginary;
    }
    const Pointing& beam = p.pointing;
    node.gain *=
        beam.gain(beam.bias[0] + beam.sigma[0] * z[4], beam.bias[1] + beam.sigma[1] * z[5]);
    node.angle_x = p.angle_bias[0] + p.angle_sigma[0] * z[6];
    node.angle_y = p.angle_bias[1] + p.angle_sigma[1] * z[7];
}

void CorrelatedFading::start_segment()
{
    const uint64_t since_restart = d_restart_every ? d_position % d_restart_every : d_position;
    if (!since_restart) {
        const float* normals = next_normals();
        std::copy_n(normals, streams, d_to.value.begin());
        std::copy_n(normals + streams, streams, d_to.slope.begin());
        evaluate(d_to);
    }
    d_from = d_to;
    d_offset = 0;
    d_length = d_parameters.step;
    if (d_restart_every)
        d_length = std::min<uint64_t>(d_length, d_restart_every - since_restart);
    if (d_length != d_transition_length) {
        for (size_t i = 0; i < d_transitions.size(); ++i)
            d_transitions[i] = Transition(d_length / d_parameters.time_constants[i]);
        d_transition_length = d_length;
    }

    static constexpr int factor_of_stream[streams] = { 0, 0, 0, 0, 1, 1, 2, 2 };
    const float* normals = next_normals();
    for (int i = 0; i < streams; ++i) {
        const Transition& t = d_transitions[factor_of_stream[i]];
        const double value = d_from.value[i], slope = d_from.slope[i];
        d_to.value[i] = t.a[0][0] * value + t.a[0][1] * slope + t.l00 * normals[i];
        d_to.slope[i] = t.a[1][0] * value + t.a[1][1] * slope + t.l10 * normals[i] +
                        t.l11 * normals[streams + i];
    }
    evaluate(d_to);
}

void CorrelatedFading::fill(float* out, size_t count)
{
    auto outside = [](float x, float y) { return x * x + y * y > 1; };
    while (count) {
        if (d_offset == d_length)
            start_segment();
        const int n = std::min<size_t>(count, d_length - d_offset);
        fill_ramp(d_from.gain, (d_to.gain - d_from.gain) / d_length, d_offset, n, out);
        // Leaving the field of view is a step, so interpolate the angle and not the gain.
        if (outside(d_from.angle_x, d_from.angle_y) || outside(d_to.angle_x, d_to.angle_y)) {
            for (int i = 0; i < n; ++i) {
                const float u = float(d_offset + i) / d_length;
                if (outside(d_from.angle_x + u * (d_to.angle_x - d_from.angle_x),
                            d_from.angle_y + u * (d_to.angle_y - d_from.angle_y)))
                    out[i] = 0;
            }
        }
        out += n, count -= n, d_offset += n, d_position += n;
    }
}

void Noise::fill(float* out, size_t count)
{
    fill_normals(d_key, d_position, count, out);
    d_position += count;
}

} // namespace uavfso
