// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace uavfso {

constexpr std::size_t kMaxPolynomials = 6;
constexpr int kMaxTrellisMemory = 10;

// A tail-biting convolutional code of rate 1/n, as it appears on the channel.
struct Trellis {
    int memory;
    // Bit i taps the input of i steps ago. Bits 0 and `memory` are set in each.
    std::vector<std::uint32_t> taps;
    // Output i of step t is chip positions[t * n + i], inverted where flips[t * n + i] is set.
    std::vector<std::uint32_t> positions;
    std::vector<std::uint8_t> flips;
};

// Sum-product BCJR: chip LLRs in, bit LLRs out, positive for 1. A NaN is an erasure.
// Throws std::invalid_argument when `code` is inconsistent.
void decode_trellis(const Trellis& code, const float* chips, std::size_t blocks, float* bits);

} // namespace uavfso
