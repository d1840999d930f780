#include "kernels/sampling.h"

#include <cmath>
#include <stdexcept>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sampling.cc"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace uavfso {
namespace HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// A group is 16 counters of four words each, stored word by word.
constexpr size_t row = group_size / 4;
using Floats = hn::CappedTag<float, row>;
using Words = hn::RebindToUnsigned<Floats>;
using Ints = hn::RebindToSigned<Floats>;
using WordVec = hn::Vec<Words>;
using FloatVec = hn::Vec<Floats>;

template <int Rotation>
HWY_INLINE void half_round(WordVec& a, WordVec& b)
{
    a = hn::Add(a, b);
    b = hn::Xor(hn::RotateRight<32 - Rotation>(b), a);
}

template <int R0, int R1, int R2, int R3>
HWY_INLINE void two_rounds(WordVec& a, WordVec& b, WordVec& c, WordVec& d)
{
    half_round<R0>(a, b), half_round<R1>(c, d);
    half_round<R2>(a, d), half_round<R3>(c, b);
}

// Threefry4x32 with 13 rounds, one more than it needs to pass BigCrush (Salmon et al., 2011).
void Draw(Key key, Span span, uint32_t* HWY_RESTRICT out)
{
    const Words w;
    uint32_t k[5] = { uint32_t(key.seed), uint32_t(key.seed >> 32), uint32_t(key.stream), 0 };
    k[4] = 0x1BD11BDA ^ k[0] ^ k[1] ^ k[2];
    for (size_t group = 0; group < span.count; group += group_size) {
        const uint64_t counter = (span.first + group) / 4;
        for (size_t lane = 0; lane < row; lane += hn::Lanes(w)) {
            auto a = hn::Add(hn::Iota(w, 0), hn::Set(w, uint32_t(counter + lane) + k[0]));
            auto b = hn::Set(w, uint32_t(counter >> 32) + k[1]);
            auto c = hn::Set(w, k[2]), d = hn::Set(w, k[3]);
#define UAVFSO_INJECT_KEY(n)                                                                       \
    a = hn::Add(a, hn::Set(w, k[n]));                                                              \
    b = hn::Add(b, hn::Set(w, k[(n + 1) % 5]));                                                    \
    c = hn::Add(c, hn::Set(w, k[(n + 2) % 5]));                                                    \
    d = hn::Add(d, hn::Set(w, k[(n + 3) % 5] + n))
            two_rounds<10, 26, 11, 21>(a, b, c, d), two_rounds<13, 27, 23, 5>(a, b, c, d);
            UAVFSO_INJECT_KEY(1);
            two_rounds<6, 20, 17, 11>(a, b, c, d), two_rounds<25, 10, 18, 20>(a, b, c, d);
            UAVFSO_INJECT_KEY(2);
            two_rounds<10, 26, 11, 21>(a, b, c, d), two_rounds<13, 27, 23, 5>(a, b, c, d);
            UAVFSO_INJECT_KEY(3);
#undef UAVFSO_INJECT_KEY
            half_round<6>(a, b), half_round<20>(c, d);
            uint32_t* to = out + group + lane;
            hn::StoreU(a, w, to), hn::StoreU(b, w, to + row);
            hn::StoreU(c, w, to + 2 * row), hn::StoreU(d, w, to + 3 * row);
        }
    }
}

// The low 31 bits, at the middle of their cell: 0.5 to 2^31.
HWY_INLINE FloatVec magnitude(WordVec words)
{
    const auto low = hn::And(hn::BitCast(Ints(), words), hn::Set(Ints(), 0x7FFFFFFF));
    return hn::Add(hn::ConvertTo(Floats(), low), hn::Set(Floats(), 0.5f));
}

HWY_INLINE FloatVec log_uniform(const uint32_t* words)
{
    const Floats f;
    return hn::Log(f, hn::Mul(magnitude(hn::LoadU(Words(), words)), hn::Set(f, 0x1p-31f)));
}

// A tile of table look-ups. One scalar load fetches both knots, which beats two vector gathers.
struct Lookups {
    alignas(64) int32_t index[tile_size];
    alignas(64) float fraction[tile_size];
    alignas(64) float knots[2 * tile_size];

    HWY_INLINE void fetch(const float* HWY_RESTRICT table, size_t count)
    {
        for (size_t first = 0; first < count; first += row) {
#pragma GCC unroll 16
            for (size_t i = first; i < first + row; ++i)
                hwy::CopyBytes<2 * sizeof(float)>(table + index[i], knots + 2 * i);
        }
    }

    HWY_INLINE FloatVec interpolated(size_t i) const
    {
        FloatVec left, right;
        hn::LoadInterleaved2(Floats(), knots + 2 * i, left, right);
        return hn::MulAdd(hn::Load(Floats(), fraction + i), hn::Sub(right, left), left);
    }
};

// Box-Muller, which needs no table.
void Normals(Key key, Span span, float* HWY_RESTRICT out)
{
    const Floats f;
    alignas(64) uint32_t words[tile_size];
    Draw(key, span, words);
    for (size_t pair = 0; pair < span.count; pair += 2 * row) {
        for (size_t i = pair; i < pair + row; i += hn::Lanes(f)) {
            const auto radius = hn::Sqrt(hn::Abs(hn::Mul(log_uniform(words + i), hn::Set(f, 2))));
            const auto turn = hn::BitCast(Ints(), hn::LoadU(Words(), words + i + row));
            const auto angle = hn::Mul(hn::ConvertTo(f, turn), hn::Set(f, float(M_PI * 0x1p-31)));
            hn::StoreU(hn::Mul(radius, hn::Cos(f, angle)), f, out + i);
            hn::StoreU(hn::Mul(radius, hn::Sin(f, angle)), f, out + i + row);
        }
    }
}

void Draws(Key key, Span span, const QuantileTable& table, float* HWY_RESTRICT gains)
{
    constexpr int fraction_bits = QuantileTable::fraction_bits;
    const Floats f;
    const Ints s;
    alignas(64) uint32_t words[tile_size];
    Draw(key, span, words);
    Lookups lookups;
    for (size_t i = 0; i < span.count; i += hn::Lanes(f)) {
        const auto word = hn::LoadU(Words(), words + i);
        const auto bits = hn::BitCast(s, magnitude(word));
        const auto upper = hn::BroadcastSignBit(hn::BitCast(s, word));
        const auto bin =
            hn::Sub(hn::ShiftRight<fraction_bits>(bits), hn::Set(s, QuantileTable::first_bin));
        const auto index = hn::Add(bin, hn::And(upper, hn::Set(s, QuantileTable::side)));
        const auto rest = hn::ConvertTo(f, hn::And(bits, hn::Set(s, (1 << fraction_bits) - 1)));
        hn::Store(index, s, lookups.index + i);
        hn::Store(hn::Mul(rest, hn::Set(f, 1.0f / (1 << fraction_bits))), f, lookups.fraction + i);
    }
    lookups.fetch(table.values.data(), span.count);
    for (size_t i = 0; i < span.count; i += hn::Lanes(f))
        hn::StoreU(hn::Mul(lookups.interpolated(i), hn::LoadU(f, gains + i)), f, gains + i);
}

HWY_INLINE void multiply_by_exp(FloatVec exponent, float* gains)
{
    const Floats f;
    const auto factor = hn::Exp(f, hn::Max(exponent, hn::Set(f, -80.0f)));
    hn::StoreU(hn::Mul(factor, hn::LoadU(f, gains)), f, gains);
}

void Point(uint64_t seed, Span span, const Pointing& p, float* HWY_RESTRICT gains)
{
    const Floats f;
    if (p.log_profile.empty() && p.sigma[0] == p.sigma[1] && !p.bias[0] && !p.bias[1]) {
        // A Rayleigh radius makes the gain a power of one uniform draw.
        alignas(64) uint32_t words[tile_size];
        Draw({ seed, Stream::pointing_x }, span, words);
        alignas(64) float exponents[tile_size];
        const auto power = hn::Set(f, 2 * p.sigma[0] * p.sigma[0]);
        for (size_t i = 0; i < span.count; i += hn::Lanes(f))
            hn::Store(hn::Mul(power, log_uniform(words + i)), f, exponents + i);
        // As one loop, the two long dependency chains would not overlap.
        for (size_t i = 0; i < span.count; i += hn::Lanes(f))
            multiply_by_exp(hn::Load(f, exponents + i), gains + i);
        return;
    }
    alignas(64) float xs[tile_size], ys[tile_size];
    Normals({ seed, Stream::pointing_x }, span, xs);
    Normals({ seed, Stream::pointing_y }, span, ys);
    Lookups lookups;
    for (size_t i = 0; i < span.count; i += hn::Lanes(f)) {
        const auto x =
            hn::MulAdd(hn::Load(f, xs + i), hn::Set(f, p.sigma[0]), hn::Set(f, p.bias[0]));
        const auto y =
            hn::MulAdd(hn::Load(f, ys + i), hn::Set(f, p.sigma[1]), hn::Set(f, p.bias[1]));
        const auto square = hn::MulAdd(x, x, hn::Mul(y, y));
        if (p.log_profile.empty()) {
            multiply_by_exp(hn::Neg(square), gains + i);
            continue;
        }
        auto at = hn::Sub(hn::Sqrt(square), hn::Set(f, p.first_radius));
        at = hn::Max(hn::Mul(at, hn::Set(f, 1 / p.radius_step)), hn::Zero(f));
        at = hn::Min(at, hn::Set(f, float(p.log_profile.size() - 2)));
        const auto index = hn::ConvertTo(Ints(), at);
        hn::Store(index, Ints(), lookups.index + i);
        hn::Store(hn::Sub(at, hn::ConvertTo(f, index)), f, lookups.fraction + i);
    }
    if (p.log_profile.empty())
        return;
    lookups.fetch(p.log_profile.data(), span.count);
    for (size_t i = 0; i < span.count; i += hn::Lanes(f))
        multiply_by_exp(lookups.interpolated(i), gains + i);
}

// The plain loops below are vectorised by the compiler, once for each target.

void Zero(Key key, Span span, uint32_t last_word, float* HWY_RESTRICT gains)
{
    alignas(64) uint32_t words[tile_size];
    Draw(key, span, words);
    for (size_t i = 0; i < span.count; ++i)
        gains[i] = words[i] <= last_word ? 0.0f : gains[i];
}

void Ramp(float start, float slope, int offset, int count, float* HWY_RESTRICT out)
{
    for (int i = 0; i < count; ++i)
        out[i] = start + slope * float(offset + i);
}

void Mix(const float* in,
         const float* gains,
         const float* noise,
         float sigma,
         size_t count,
         int width,
         float* out)
{
    if (width == 1) {
        for (size_t i = 0; i < count; ++i)
            out[i] = gains[i] * in[i] + sigma * noise[i];
        return;
    }
    for (size_t i = 0; i < count; ++i)
        for (size_t j = 2 * i; j < 2 * i + 2; ++j)
            out[j] = gains[i] * in[j] + sigma * noise[j];
}

} // namespace HWY_NAMESPACE
} // namespace uavfso
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uavfso {

HWY_EXPORT(Draw);
HWY_EXPORT(Normals);
HWY_EXPORT(Draws);
HWY_EXPORT(Point);
HWY_EXPORT(Zero);
HWY_EXPORT(Ramp);
HWY_EXPORT(Mix);

float Pointing::gain(float x, float y) const
{
    const float square = x * x + y * y;
    if (log_profile.empty())
        return std::exp(-std::min(square, 80.0f));
    const float last = log_profile.size() - 2;
    const float at = std::clamp((std::sqrt(square) - first_radius) / radius_step, 0.0f, last);
    const float* knot = &log_profile[size_t(at)];
    return std::exp(knot[0] + (at - std::floor(at)) * (knot[1] - knot[0]));
}

void draw_words(Key key, Span span, uint32_t* out) { HWY_DYNAMIC_DISPATCH(Draw)(key, span, out); }

void draw_normals(Key key, Span span, float* out) { HWY_DYNAMIC_DISPATCH(Normals)(key, span, out); }

void multiply_by_draws(Key key, Span span, const QuantileTable& table, float* gains)
{
    HWY_DYNAMIC_DISPATCH(Draws)(key, span, table, gains);
}

void multiply_by_pointing(uint64_t seed, Span span, const Pointing& pointing, float* gains)
{
    HWY_DYNAMIC_DISPATCH(Point)(seed, span, pointing, gains);
}

void zero_with_probability(Key key, Span span, double probability, float* gains)
{
    const uint64_t words = std::llround(probability * 0x1p32);
    if (words)
        HWY_DYNAMIC_DISPATCH(Zero)(key, span, uint32_t(words - 1), gains);
}

void fill_ramp(float start, float slope, int offset, size_t count, float* out)
{
    HWY_DYNAMIC_DISPATCH(Ramp)(start, slope, offset, int(count), out);
}

void mix(const float* in,
         const float* gains,
         const float* noise,
         float sigma,
         size_t count,
         int width,
         float* out)
{
    HWY_DYNAMIC_DISPATCH(Mix)(in, gains, noise, sigma, count, width, out);
}

namespace {

const std::vector<int64_t>& machine_targets()
{
    static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
    return targets;
}

} // namespace

std::vector<std::string> simd_targets()
{
    std::vector<std::string> names;
    for (int64_t target : machine_targets())
        names.push_back(hwy::TargetName(target));
    return names;
}

void use_simd_target(const std::string& name)
{
    for (int64_t target : machine_targets())
        if (name.empty() || name == hwy::TargetName(target))
            return hwy::SetSupportedTargetsForTest(name.empty() ? 0 : target);
    throw std::invalid_argument("this machine has no SIMD target " + name);
}

} // namespace uavfso
#endif
