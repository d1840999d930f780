// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernels/trellis.h"

#include <algorithm>
#include <bitset>
#include <stdexcept>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/trellis.cc"
#include <hwy/foreach_target.h>

#include <hwy/aligned_allocator.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace uavfso {
namespace HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

// A floored metric times the least branch weight (e^-28), or times another floored metric, is
// still a normal float. Denormals would slow the loops a hundredfold.
constexpr float kMetricFloor = 1e-18f;
constexpr float kStepLlrLimit = 28.0f;
// The start state is unknown, so each recursion first runs this many memories round the circle.
constexpr std::size_t kWarmUpMemories = 6;

// Vectorised across states. States j and j + half both lead to 2j and 2j + 1, and because every
// polynomial taps both ends, this butterfly has only two branch weights.
// With the sizes known when compiling, the loops unroll; 0 leaves them to run time.
template <class D, std::size_t kOutputs, std::size_t kStates>
class Bcjr
{
public:
    explicit Bcjr(const Trellis& code)
        : code_(code), outputs_(code.taps.size()), steps_(code.positions.size() / outputs_),
          states_(std::size_t{ 1 } << code.memory), lanes_(hn::Lanes(D())),
          lane_bits_(zeros(outputs_ * lanes_)), one_(zeros(steps_ * outputs_ + lanes_)),
          zero_(zeros(steps_ * outputs_ + lanes_)), odds_(zeros(steps_ + lanes_)),
          alpha_(zeros((steps_ / 2 + 3) * states_)), beta_(zeros((steps_ / 2 + 3) * states_))
    {
        // The code is linear: a state's outputs are its vector's XOR its lane's.
        for (std::size_t j = 0; j < half(); j += lanes_)
            vector_patterns_.push_back(pattern(j));
        for (std::size_t i = 0; i < outputs_; ++i)
            for (std::size_t lane = 0; lane < lanes_; ++lane)
                lane_bits_[i * lanes_ + lane] = (pattern(lane) >> i) & 1;
    }

    void decode(const float* chips, float* bits)
    {
        load_probabilities(chips);
        warm_up();
        // The two recursions share a loop so that each hides the other's latency.
        for (std::size_t t = 0; t < steps_; ++t) {
            const std::size_t back = steps_ - 1 - t;
            forward(t, alpha(t), alpha(t + 1));
            backward(back, beta(back + 1), beta(back));
            if (t >= back) {
                posterior(t);
                posterior(back);
            }
        }
        for (std::size_t t = 0; t < steps_; t += lanes_)
            hn::Store(hn::Log(d, hn::Load(d, &odds_[t])), d, &odds_[t]);
        // The top bit of the state at time t entered `memory` steps earlier.
        std::rotate_copy(&odds_[0], &odds_[code_.memory], &odds_[steps_], bits);
    }

private:
    using Buffer = hwy::AlignedFreeUniquePtr<float[]>;
    using V = hn::Vec<D>;
    static constexpr D d{};

    static Buffer zeros(std::size_t count)
    {
        auto buffer = hwy::AllocateAligned<float>(count);
        if (!buffer)
            throw std::bad_alloc();
        std::fill_n(buffer.get(), count, 0.0f);
        return buffer;
    }

    std::size_t outputs() const { return kOutputs ? kOutputs : outputs_; }
    std::size_t half() const { return (kStates ? kStates : states_) / 2; }
    float* alpha(std::size_t t) { return &alpha_[slot(t) * states_]; }
    float* beta(std::size_t t) { return &beta_[slot(steps_ - t) * states_]; }

    // Past the middle a recursion's metrics are used at once, so two slots serve them all.
    std::size_t slot(std::size_t age) const
    {
        const std::size_t middle = steps_ / 2 + 1;
        return age < middle ? age : middle + (age & 1);
    }

    // The outputs when a 0 enters in this state.
    std::size_t pattern(std::size_t state) const
    {
        std::size_t result = 0;
        for (std::size_t i = 0; i < outputs_; ++i)
            result |= (std::bitset<32>((state << 1) & code_.taps[i]).count() & 1) << i;
        return result;
    }

    void load_probabilities(const float* chips)
    {
        const std::size_t count = steps_ * outputs_;
        for (std::size_t k = 0; k < count; ++k)
            zero_[k] = chips[code_.positions[k]] * (1.0f - 2.0f * code_.flips[k]);
        const V limit = hn::Set(d, kStepLlrLimit / outputs_), unit = hn::Set(d, 1.0f);
        for (std::size_t k = 0; k < count; k += lanes_) {
            V llr = hn::Load(d, &zero_[k]);
            llr = hn::IfThenZeroElse(hn::IsNaN(llr), llr);
            const V odds = hn::Exp(d, hn::Min(hn::Max(llr, hn::Neg(limit)), limit));
            const V zero = hn::Div(unit, hn::Add(unit, odds));
            hn::Store(zero, d, &zero_[k]);
            hn::Store(hn::Mul(zero, odds), d, &one_[k]);
        }
    }

    void warm_up()
    {
        // An even count, so that the ping-pong ends in alpha(0) and beta(steps_).
        const std::size_t count = kWarmUpMemories * code_.memory;
        std::fill_n(alpha(0), states_, 1.0f / states_);
        std::fill_n(beta(steps_), states_, 1.0f / states_);
        forward_scale_ = backward_scale_ = 1.0f;
        std::size_t t = (count - 1) % steps_;
        for (std::size_t k = 0; k < count; ++k) {
            const std::size_t from = k & 1, to = 1 - from;
            forward(steps_ - 1 - t, alpha(from), alpha(to));
            backward(t, beta(steps_ - from), beta(steps_ - to));
            t = (t == 0 ? steps_ : t) - 1;
        }
    }

    // One vector of branch weights for each output pattern of a vector's first lane.
    HWY_INLINE void branch_weights(std::size_t t, float* weights) const
    {
        const std::size_t lanes = hn::Lanes(d);
        hn::Store(hn::Set(d, 1.0f), d, weights);
        for (std::size_t i = 0; i < outputs(); ++i) {
            const std::size_t filled = lanes << i;
            const auto inverted = hn::Gt(hn::Load(d, &lane_bits_[i * lanes]), hn::Zero(d));
            const V one = hn::Set(d, one_[t * outputs() + i]);
            const V zero = hn::Set(d, zero_[t * outputs() + i]);
            const V if_zero = hn::IfThenElse(inverted, one, zero);
            const V if_one = hn::IfThenElse(inverted, zero, one);
            for (std::size_t known = 0; known < std::size_t{ 1 } << i; ++known) {
                const std::size_t k = known * lanes;
                const V weight = hn::Load(d, weights + k);
                hn::Store(hn::Mul(weight, if_zero), d, weights + k);
                hn::Store(hn::Mul(weight, if_one), d, weights + filled + k);
            }
        }
    }

    // One step of either recursion. Returns the scale that normalises the new metrics.
    template <bool kForward>
    HWY_INLINE float step(std::size_t t, float scale, const float* from, float* to) const
    {
        HWY_ALIGN float weights[hn::MaxLanes(d) << (kOutputs ? kOutputs : kMaxPolynomials)];
        branch_weights(t, weights);
        const std::size_t lanes = hn::Lanes(d), count = half();
        const std::size_t complement = (std::size_t{ 1 } << outputs()) - 1;
        const std::size_t* patterns = vector_patterns_.data();
        const V floor = hn::Set(d, kMetricFloor), gain = hn::Set(d, scale);
        V total = hn::Zero(d);
        for (std::size_t j = 0; j < count; j += lanes, ++patterns) {
            const V straight = hn::Mul(gain, hn::Load(d, weights + *patterns * lanes));
            const V crossed =
                hn::Mul(gain, hn::Load(d, weights + (*patterns ^ complement) * lanes));
            V a, b;
            if constexpr (kForward) {
                a = hn::Load(d, from + j);
                b = hn::Load(d, from + count + j);
            } else {
                hn::LoadInterleaved2(d, from + 2 * j, a, b);
            }
            const V first = hn::MulAdd(a, straight, hn::MulAdd(b, crossed, floor));
            const V second = hn::MulAdd(a, crossed, hn::MulAdd(b, straight, floor));
            if constexpr (kForward) {
                hn::StoreInterleaved2(first, second, d, to + 2 * j);
            } else {
                hn::Store(first, d, to + j);
                hn::Store(second, d, to + count + j);
            }
            total = hn::Add(total, hn::Add(first, second));
        }
        return 1.0f / sum(total);
    }

    HWY_INLINE void forward(std::size_t t, const float* from, float* to)
    {
        forward_scale_ = step<true>(t, forward_scale_, from, to);
    }

    HWY_INLINE void backward(std::size_t t, const float* from, float* to)
    {
        backward_scale_ = step<false>(t, backward_scale_, from, to);
    }

    HWY_INLINE void posterior(std::size_t t)
    {
        const float *a = alpha(t), *b = beta(t);
        V zero = hn::Zero(d), one = hn::Zero(d);
        for (std::size_t j = 0; j < half(); j += hn::Lanes(d)) {
            zero = hn::MulAdd(hn::Load(d, a + j), hn::Load(d, b + j), zero);
            one = hn::MulAdd(hn::Load(d, a + half() + j), hn::Load(d, b + half() + j), one);
        }
        odds_[t] = sum(one) / sum(zero);
    }

    static HWY_INLINE float sum(V v) { return hn::GetLane(hn::SumOfLanes(d, v)); }

    const Trellis& code_;
    const std::size_t outputs_, steps_, states_, lanes_;
    std::vector<std::size_t> vector_patterns_;
    Buffer lane_bits_, one_, zero_, odds_, alpha_, beta_;
    float forward_scale_ = 1.0f, backward_scale_ = 1.0f;
};

template <class D, std::size_t kOutputs = 0, std::size_t kStates = 0>
void decode_with(const Trellis& code, const float* chips, std::size_t blocks, float* bits)
{
    Bcjr<D, kOutputs, kStates> decoder(code);
    const std::size_t block_chips = code.positions.size();
    const std::size_t block_bits = block_chips / code.taps.size();
    for (std::size_t block = 0; block < blocks; ++block)
        decoder.decode(chips + block * block_chips, bits + block * block_bits);
}

} // namespace

void decode_blocks(const Trellis& code, const float* chips, std::size_t blocks, float* bits)
{
    using Widest = hn::ScalableTag<float>;
    if (code.taps.size() == 2 && code.memory == 8)
        decode_with<Widest, 2, 256>(code, chips, blocks, bits);
    else if ((std::size_t{ 1 } << code.memory) >= 2 * hn::Lanes(Widest()))
        decode_with<Widest>(code, chips, blocks, bits);
    else
        decode_with<hn::CappedTag<float, 2>>(code, chips, blocks, bits);
}

} // namespace HWY_NAMESPACE
} // namespace uavfso
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uavfso {

HWY_EXPORT(decode_blocks);

void decode_trellis(const Trellis& code, const float* chips, std::size_t blocks, float* bits)
{
    const std::size_t outputs = code.taps.size(), count = code.positions.size();
    const bool consistent = code.memory >= 2 && code.memory <= kMaxTrellisMemory && outputs >= 2 &&
                            outputs <= kMaxPolynomials && count % outputs == 0 &&
                            code.flips.size() == count &&
                            count / outputs > static_cast<std::size_t>(code.memory) &&
                            *std::max_element(code.positions.begin(), code.positions.end()) < count;
    if (!consistent)
        throw std::invalid_argument("the trellis's memory, taps and positions do not agree");
    HWY_DYNAMIC_DISPATCH(decode_blocks)(code, chips, blocks, bits);
}

} // namespace uavfso
#endif
