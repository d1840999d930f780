title: gr-uavfso
version: 0.1.0
brief: Laser links to drones, with a fading channel, learned modems and a BER lab
tags: [optical, free-space optics, channel model, machine learning, UAV]
author: [The gr-uavfso contributors]
copyright_owner: [The gr-uavfso contributors]
license: GPL-3.0-or-later
gr_supported_version: ["3.10"]
description: |-
  A real-time Málaga fading channel with attenuation, pointing and angle-of-arrival errors;
  Transformer modems that are told the environment, with a DQN that switches layers off; classical
  baselines; streaming and Monte Carlo BER tests; a framed link for testbeds; and environments
  from flight logs, MAVLink and weather reports.
