// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernels/trellis.h"
#include "bindings.h"

UAVFSO_BINDINGS(m)
{
    m.def(
        "decode_trellis",
        [](int memory,
           std::vector<std::uint32_t> taps,
           const Array<std::uint32_t>& positions,
           const Array<std::uint8_t>& flips,
           const Array<float>& chips) {
            if (taps.empty() || chips.ndim() != 2 || chips.shape(1) != positions.size())
                throw py::value_error("chip LLRs must have the shape [blocks, block_chips]");
            const py::ssize_t blocks = chips.shape(0);
            Array<float> bits({ blocks, positions.size() / static_cast<py::ssize_t>(taps.size()) });
            const uavfso::Trellis code{ memory,
                                        std::move(taps),
                                        { positions.data(), positions.data() + positions.size() },
                                        { flips.data(), flips.data() + flips.size() } };
            float* out = bits.mutable_data();
            {
                py::gil_scoped_release released;
                uavfso::decode_trellis(code, chips.data(), blocks, out);
            }
            return bits;
        },
        "BCJR for a tail-biting code: [blocks, chips] LLRs -> [blocks, bits] LLRs.");
}
