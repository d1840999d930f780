"""Streams bits through the whole link while messages, good and bad, arrive at 1 kHz.

python bench/soak.py [BITS]
"""

import math
import os
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pmt
from gnuradio import gr, uavfso

BAD_MESSAGES = [{"distance_m": math.nan}, {"distance_m": -1.0}, {"weather": 1}, 3.5, "text"]


def resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def soak(bits: int) -> dict[str, float]:
    link = {"scenario": "paper", "snr_db": 50}
    channel = uavfso.channel(fading="iid", seed=0, **link)
    encoder, decoder = uavfso.ae_encoder(**link), uavfso.ae_decoder(**link)
    controller, tester = uavfso.dqn_controller(**link), uavfso.ber_sink(23)
    graph = gr.top_block()
    graph.connect(uavfso.prbs_source(23, bits), encoder, channel, decoder, tester)
    for end in (encoder, decoder):
        graph.msg_connect(controller, "config", end, "config")
    for block in (channel, controller):
        block.set_log_level("error")

    rng, messages, memory = np.random.default_rng(0), 0, []
    waiter = threading.Thread(target=graph.run)
    waiter.start()
    start = time.monotonic()
    while waiter.is_alive():
        # The gain drifts by 3 dB and back, as weather would but much faster.
        good = {
            "distance_m": 3000 + 1500 * math.sin(messages / 500),
            "cn2": 2e-14 * rng.lognormal(0, 0.03),
        }
        values = BAD_MESSAGES[messages // 4 % len(BAD_MESSAGES)] if messages % 4 == 0 else good
        for block in (channel, controller):
            block._post(pmt.intern("env"), pmt.to_pmt(values))
        if messages % 100 == 0:
            memory.append(resident_mib())
        messages += 1
        time.sleep(max(0.0, start + messages / 1000 - time.monotonic()))
    return tester.counts() | {
        "messages": messages,
        "seconds": time.monotonic() - start,
        "settled_mib": memory[len(memory) // 10],
        "final_mib": memory[-1],
    }


if __name__ == "__main__":
    wanted = int(float(sys.argv[1])) if sys.argv[1:] else 10**9
    result = soak(wanted)
    print(result)
    whole = (result["bits"], result["errors"], result["slips"]) == (wanted, 0, 0)
    sys.exit(0 if whole and result["final_mib"] < 1.1 * result["settled_mib"] else 1)
