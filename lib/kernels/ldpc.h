// Layered sum-product decoding of an LDPC code whose checks all have the same weight.
#pragma once

#include <cstddef>
#include <cstdint>

namespace uavfso {

struct LdpcCode {
    static constexpr std::size_t max_row_weight = 32;

    std::size_t length;
    std::size_t checks;
    std::size_t row_weight;
    const std::int32_t* chips_of_check; // [checks, row_weight], each below `length`
};

// `odds` and `posterior` are [words, length] ratios P(0) / P(1). With five checks a chip, odds
// within e^-20 .. e^20 keep every product finite. A word stops as soon as it meets every check.
void ldpc_decode(const LdpcCode& code,
                 int max_iterations,
                 const float* odds,
                 float* posterior,
                 std::size_t words);

} // namespace uavfso
