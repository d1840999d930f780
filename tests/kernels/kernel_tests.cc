// Drives every kernel at awkward sizes and extreme parameters, on each SIMD target, so that the
// sanitizers see every memory access. The statistics are tested from Python.

#include "kernels/fading.h"
#include "kernels/ldpc.h"
#include "kernels/malaga.h"
#include "kernels/trellis.h"

#include <cmath>
#include <cstdio>
#include <numeric>

using namespace uavfso;
using Samples = std::vector<float>;

namespace {

int passed = 0, failed = 0;

void check(bool holds, const char* what)
{
    ++(holds ? passed : failed);
    if (!holds)
        std::printf("FAILED: %s\n", what);
}

// Each piece is an allocation of exactly its size, so that an overrun is caught.
template <class Fill>
Samples in_pieces(std::initializer_list<size_t> sizes, Fill fill)
{
    Samples all;
    for (size_t size : sizes) {
        const Samples piece = fill(size);
        all.insert(all.end(), piece.begin(), piece.end());
    }
    return all;
}

template <class Make>
void check_stream(Make make, const char* what)
{
    const Samples whole = in_pieces({ 5000 }, make());
    check(whole == in_pieces({ 0, 1, 63, 65, 1024, 1025, 2822 }, make()), what);
    check(std::isfinite(std::accumulate(whole.begin(), whole.end(), 0.0)), what);
}

void test_malaga(const Malaga& malaga)
{
    const MalagaSampler fresh(malaga, true, 1);
    auto make = [&] {
        return [sampler = fresh](size_t size) mutable {
            Samples out(size);
            sampler.fill(out.data(), size);
            return out;
        };
    };
    check_stream(make, "Malaga samples");
}

template <class Fading>
void test_channel(uint64_t length, int width, bool narrow)
{
    FadingParameters p;
    p.large = p.small = std::make_shared<QuantileTable>(Distribution::gamma(0.5));
    p.pointing.sigma = { 3, narrow ? 1.0f : 3.0f };
    if (narrow)
        p.pointing.log_profile = { 0, -1, -5, -80 };
    p.blocked_probability = p.scattered = 0.1;
    p.angle_sigma = { 0.7, 0.7 };
    p.time_constants = { 50, 1e9, 1e-3 };
    p.step = 37;
    auto make = [&] {
        Fading fading(2, length);
        fading.set_parameters(p);
        return [=, noise = Noise(2)](size_t size) mutable {
            Samples in(size * width, 1), out(size * width), gains(size);
            propagate(fading, noise, 0.1, in.data(), size, width, out.data(), gains.data());
            return out;
        };
    };
    check_stream(make, "channel samples");
}

void test_trellis(int memory, uint32_t bits)
{
    const uint32_t ends = 1u << memory | 1;
    Trellis code{ memory, { ends, ends | 2 }, std::vector<uint32_t>(2 * bits), {} };
    std::iota(code.positions.begin(), code.positions.end(), 0);
    code.flips.assign(2 * bits, 0);
    Samples chips(3 * 2 * bits, -1e30f), decoded(3 * bits);
    chips[5] = NAN, chips[9] = -INFINITY;
    decode_trellis(code, chips.data(), 3, decoded.data());
    check(*std::max_element(decoded.begin(), decoded.end()) < 0, "trellis finds the zero word");
}

void test_ldpc(size_t words)
{
    const int32_t checks[] = { 0, 1, 2, 4, 0, 1, 3, 5, 0, 2, 3, 6 };
    Samples odds(7 * words, 100), posterior(7 * words);
    odds[0] = 0.5;
    ldpc_decode({ 7, 3, 4, checks }, 10, odds.data(), posterior.data(), words);
    check(*std::min_element(posterior.begin(), posterior.end()) > 1, "LDPC mends one error");
}

} // namespace

int main()
{
    for (const std::string& target : simd_targets()) {
        use_simd_target(target);
        test_malaga({ 8.2, 4, 0.1079, 0.596, 1.3265, 1.57 });
        test_malaga({ 0.01, 1e9, 1, 0.999999, 1, 0 });
        test_malaga({ 1e9, 0.01, 0, 1, 1, 0 });
        for (bool narrow : { false, true }) {
            for (uint64_t length : { 1, 3, 2000 }) {
                test_channel<BlockFading>(length, 1 + narrow, narrow);
                test_channel<CorrelatedFading>(length - 1, 2 - narrow, narrow);
            }
        }
        for (int memory : { 2, 4, 8, kMaxTrellisMemory })
            test_trellis(memory, 67);
        for (size_t words : { 1, 17, 100 })
            test_ldpc(words);
    }
    std::printf("%d passed, %d failed\n", passed, failed);
    return failed != 0;
}
