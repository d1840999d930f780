// Each SIMD lane decodes its own word, and takes the next one when it is done. Messages are
// likelihood ratios, in which the exact check rule needs only products and divisions:
// tanh(LLR / 2) = (ratio - 1) / (ratio + 1).
#include "kernels/ldpc.h"

#include <algorithm>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/ldpc.cc"
#include <hwy/foreach_target.h>

#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace uavfso::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr std::size_t max_lanes = 16;
using Tag = hn::CappedTag<float, max_lanes>;

// Caps a check's message at a ratio of 2e5, where float32 still resolves 1 - tanh.
constexpr float max_confidence = 1.0f - 1e-5f;

// One pass over the checks. Lanes whose `iterations` is 0 ignore the messages of their last word.
void iterate(const LdpcCode& code, const float* iterations, float* beliefs, float* messages)
{
    const Tag d;
    const std::size_t lanes = hn::Lanes(d);
    const auto one = hn::Set(d, 1.0f);
    const auto fresh = hn::Eq(hn::LoadU(d, iterations), hn::Zero(d));
    HWY_ALIGN float tanhs[LdpcCode::max_row_weight * max_lanes];
    HWY_ALIGN float products_before[LdpcCode::max_row_weight * max_lanes];

    for (std::size_t check = 0; check < code.checks; ++check) {
        const std::int32_t* chips = code.chips_of_check + check * code.row_weight;
        float* row = messages + check * code.row_weight * lanes;
        auto product = hn::Set(d, max_confidence);
        for (std::size_t i = 0; i < code.row_weight; ++i) {
            float* belief = beliefs + chips[i] * lanes;
            const auto message = hn::IfThenElse(fresh, one, hn::Load(d, row + i * lanes));
            const auto extrinsic = hn::Div(hn::Load(d, belief), message);
            const auto tanh = hn::Div(hn::Sub(extrinsic, one), hn::Add(extrinsic, one));
            hn::Store(extrinsic, d, belief);
            hn::Store(tanh, d, tanhs + i * lanes);
            hn::Store(product, d, products_before + i * lanes);
            product = hn::Mul(product, tanh);
        }
        product = one;
        for (std::size_t i = code.row_weight; i-- > 0;) {
            float* belief = beliefs + chips[i] * lanes;
            const auto others = hn::Mul(product, hn::Load(d, products_before + i * lanes));
            const auto message = hn::Div(hn::Add(one, others), hn::Sub(one, others));
            hn::Store(message, d, row + i * lanes);
            hn::Store(hn::Mul(hn::Load(d, belief), message), d, belief);
            product = hn::Mul(product, hn::Load(d, tanhs + i * lanes));
        }
    }
}

// Writes -1 for each lane whose hard decisions break a check, and 1 for the others.
void test_checks(const LdpcCode& code, const float* beliefs, float* verdicts)
{
    const Tag d;
    const std::size_t lanes = hn::Lanes(d);
    const auto one = hn::Set(d, 1.0f);
    const std::int32_t* chip = code.chips_of_check;
    auto any_odd = hn::Zero(d); // parities live in the sign bits
    for (std::size_t check = 0; check < code.checks; ++check) {
        auto parity = hn::Zero(d);
        for (std::size_t i = 0; i < code.row_weight; ++i) {
            parity = hn::Xor(parity, hn::Sub(hn::Load(d, beliefs + *chip++ * lanes), one));
        }
        any_odd = hn::Or(any_odd, parity);
    }
    hn::StoreU(hn::CopySign(one, any_odd), d, verdicts);
}

} // namespace

void decode_words(const LdpcCode& code,
                  int max_iterations,
                  const float* odds,
                  float* posterior,
                  std::size_t words)
{
    const std::size_t lanes = hn::Lanes(Tag());
    const std::size_t edges = code.checks * code.row_weight;
    const auto beliefs = hwy::AllocateAligned<float>(code.length * lanes);
    const auto messages = hwy::AllocateAligned<float>(edges * lanes);
    std::fill_n(beliefs.get(), code.length * lanes, 1.0f);
    std::fill_n(messages.get(), edges * lanes, 1.0f);
    std::vector<float*> outputs(lanes, nullptr); // null: the lane is idle
    std::vector<float> iterations(lanes), verdicts(lanes);

    for (std::size_t started = 0, finished = 0; finished < words;) {
        for (std::size_t lane = 0; lane < lanes && started < words; ++lane) {
            if (!outputs[lane]) {
                for (std::size_t chip = 0; chip < code.length; ++chip) {
                    beliefs[chip * lanes + lane] = odds[started * code.length + chip];
                }
                outputs[lane] = posterior + started++ * code.length;
                iterations[lane] = 0;
            }
        }
        iterate(code, iterations.data(), beliefs.get(), messages.get());
        test_checks(code, beliefs.get(), verdicts.data());
        for (std::size_t lane = 0; lane < lanes; ++lane) {
            if (outputs[lane] && (++iterations[lane] >= max_iterations || verdicts[lane] > 0)) {
                for (std::size_t chip = 0; chip < code.length; ++chip) {
                    outputs[lane][chip] = beliefs[chip * lanes + lane];
                }
                outputs[lane] = nullptr;
                ++finished;
            }
        }
    }
}

} // namespace uavfso::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uavfso {

HWY_EXPORT(decode_words);

void ldpc_decode(const LdpcCode& code,
                 int max_iterations,
                 const float* odds,
                 float* posterior,
                 std::size_t words)
{
    HWY_DYNAMIC_DISPATCH(decode_words)(code, max_iterations, odds, posterior, words);
}

} // namespace uavfso
#endif
